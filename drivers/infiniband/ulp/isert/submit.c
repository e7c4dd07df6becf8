// SPDX-License-Identifier: GPL-2.0
/*
 * The submit work, which starts commands and task-management functions in the
 * order that they became ready. It is the only context that enters a backend, so
 * one that blocks holds up no response, no Data-Out and no ping.
 *
 * Once the connection has closed it starts no write: the initiator may have gone
 * on by another path.
 */
#include <linux/blkdev.h>
#include <scsi/scsi_proto.h>
#include <trace/events/isert.h>

#include "pi.h"
#include "submit.h"

/* Commands under one block plug. Then the responses that are ready get their turn. */
#define ISERT_SUBMIT_BATCH	32

#define ISERT_PREEMPT_AND_ABORT	0x05

static void isert_submit_preempt_work(struct work_struct *work)
{
	target_execute_cmd(&container_of(work, struct isert_task, preempt)->se_cmd);
}

static __always_inline void isert_submit_write(struct isert_conn *conn, struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	const u8 *cdb = se_cmd->t_task_cdb;
	sense_reason_t reason = TCM_NO_SENSE;

	atomic_long_add(task->expected_len, &conn->lio->sess->rx_data_octets);
	WRITE_ONCE(conn->stats.write_bytes, conn->stats.write_bytes + task->expected_len);

	if (unlikely(isert_task_aborted(task) || isert_conn_closing(conn)))
		reason = TCM_CHECK_CONDITION_ABORT_CMD;
	else if (unlikely(task->wire.sg))
		reason = isert_pi_separate(task);

	if (unlikely(reason)) {
		transport_generic_request_failure(se_cmd, reason);
	} else if (unlikely(cdb[0] == PERSISTENT_RESERVE_OUT) &&
		   (cdb[1] & 0x1f) == ISERT_PREEMPT_AND_ABORT) {
		/* It waits for the commands that it aborts, and some may be queued behind it. */
		INIT_WORK(&task->preempt, isert_submit_preempt_work);
		queue_work(isert_slow_wq, &task->preempt);
	} else {
		target_execute_cmd(se_cmd);
	}
}

static __always_inline void isert_submit_task(struct isert_conn *conn, struct llist_node *node)
{
	struct isert_task *task = llist_entry(node, struct isert_task, ready);
	struct se_cmd *se_cmd = &task->se_cmd;

	trace_isert_task_execute(conn->id, task->itt, se_cmd->data_length);
	if (se_cmd->data_direction == DMA_TO_DEVICE) {
		isert_submit_write(conn, task);
	} else if (likely(!se_cmd->se_tmr_req)) {
		target_submit(se_cmd);
	} else {
		/* It runs in a worker of the core's, and may abort a write that awaits Data-Out. */
		isert_conn_kick_watchdog(conn, HZ / 20);
		transport_generic_handle_tmr(se_cmd);
	}
}

static noinline void isert_submit_batch(struct isert_conn *conn, struct llist_node *node)
{
	struct blk_plug plug;
	int count = 0;

	blk_start_plug(&plug);
	do {
		isert_submit_task(conn, node);
	} while (++count < ISERT_SUBMIT_BATCH && (node = isert_fifo_pop(&conn->ready)));
	blk_finish_plug(&plug);

	if (count == ISERT_SUBMIT_BATCH)
		isert_submit_kick(conn);
}

void isert_submit_work(struct work_struct *work)
{
	struct isert_conn *conn = container_of(work, struct isert_conn, submit_work);
	struct llist_node *node = isert_fifo_pop(&conn->ready);

	if (!node)
		return;
	if (isert_fifo_is_empty(&conn->ready))
		isert_submit_task(conn, node);
	else
		isert_submit_batch(conn, node);
}

/* When requests outrun this CPU: moves the backend's share to the one that LIO chose. */
void isert_submit_kick_elsewhere(struct isert_conn *conn)
{
	if (conn->second_cpu < nr_cpu_ids && cpu_online(conn->second_cpu))
		queue_work_on(conn->second_cpu, isert_submit_wq, &conn->submit_work);
	else
		isert_submit_kick(conn);
}
