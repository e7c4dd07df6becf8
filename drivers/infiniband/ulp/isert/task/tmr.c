// SPDX-License-Identifier: GPL-2.0
/*
 * Gives the target core one task-management request at a time for each backstore. Each
 * sleeps in a worker of the system's queue until the backend has returned its commands,
 * so a few hundred for one stalled disk would leave the whole host without such a worker.
 */
#include "task/tmr.h"

void isert_tmr_queue_init(struct isert_tmr_queue *queue)
{
	spin_lock_init(&queue->lock);
	INIT_LIST_HEAD(&queue->requests);
}

/* Takes over the core's reference to a request whose LUN has been looked up. */
void isert_tmr_submit(struct isert_tmr_queue *queue, struct isert_task *task)
{
	bool first;

	task->in_core = true;
	spin_lock(&queue->lock);
	first = list_empty(&queue->requests);
	list_add_tail(&task->tmr_node, &queue->requests);
	spin_unlock(&queue->lock);
	if (first)
		transport_generic_handle_tmr(&task->se_cmd);
}

/* In the core's worker, which still has its reference. */
void isert_tmr_done(struct isert_tmr_queue *queue, struct isert_task *task)
{
	struct isert_task *next;

	spin_lock(&queue->lock);
	list_del(&task->tmr_node);
	next = list_first_entry_or_null(&queue->requests, struct isert_task, tmr_node);
	spin_unlock(&queue->lock);

	/* Pairs with isert_tmr_is_pending(). */
	smp_store_release(&task->in_core, false);
	isert_conn_kick_receiver(task->conn);
	if (next)
		transport_generic_handle_tmr(&next->se_cmd);
}
