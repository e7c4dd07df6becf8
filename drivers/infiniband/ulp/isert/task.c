// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's tasks. The receive context takes them; any context gives them
 * back, once both the backend and the adapter are done with their memory.
 */
#include <linux/slab.h>
#include <linux/vmalloc.h>
#include <trace/events/isert.h>

#include "task.h"

int isert_tasks_alloc(struct isert_conn *conn)
{
	u32 count = isert_task_count(conn->params.window);

	conn->tasks = vcalloc(count, sizeof(*conn->tasks));
	if (!conn->tasks)
		return -ENOMEM;

	for (; conn->task_count < count; conn->task_count++) {
		struct isert_task *task = &conn->tasks[conn->task_count];

		if (isert_send_init(conn, &task->send))
			return -ENOMEM;
		task->conn = conn;
		llist_add(&task->free, &conn->free_tasks);
	}
	return 0;
}

/* Never waits. If there is none, the next isert_task_put() runs the receive context. */
struct isert_task *isert_task_get(struct isert_conn *conn)
{
	struct llist_node *node = llist_del_first(&conn->free_tasks);
	u32 active;

	if (unlikely(!node))
		return NULL;

	active = atomic_inc_return(&conn->active_tasks);
	if (active > conn->stats.peak_active)
		WRITE_ONCE(conn->stats.peak_active, active);
	return llist_entry(node, struct isert_task, free);
}

/*
 * For a request outside the window that may wait for a backend. Fails rather than
 * let those leave no task for a command or a ping.
 */
bool isert_task_reserve_extra(struct isert_task *task)
{
	struct isert_conn *conn = task->conn;

	task->extra = atomic_add_unless(&conn->extra_tasks, 1,
					conn->task_count - conn->params.window - 1);
	return task->extra;
}

void isert_task_put(struct isert_task *task)
{
	struct isert_conn *conn = task->conn;

	trace_isert_task_free(conn->id, task->itt, 0);
	isert_buffer_free(&task->data, &conn->pool);
	isert_buffer_free(&task->wire, &conn->pool);
	if (unlikely(task->text)) {
		kfree(task->text);
		task->text = NULL;
	}
	if (unlikely(task->extra)) {
		atomic_dec(&conn->extra_tasks);
		task->extra = false;
	}

	if (llist_add(&task->free, &conn->free_tasks))
		isert_conn_kick_rx(conn);
	/* Last: the connection may be freed as soon as it has no task. */
	if (unlikely(atomic_dec_return(&conn->active_tasks) == ISERT_TASKS_AWAITED))
		complete(&conn->tasks_ended);
}

/*
 * Once the receive context has stopped. LIO's command counter would do, but for an
 * RCU grace period that adds up as a portal group closes its sessions one by one.
 */
void isert_tasks_wait(struct isert_conn *conn)
{
	if (atomic_fetch_or(ISERT_TASKS_AWAITED, &conn->active_tasks))
		wait_for_completion(&conn->tasks_ended);
}

/* ->done() of a response that the target core has no part in. */
void isert_task_sent(struct isert_conn *conn, struct isert_send *send)
{
	isert_task_put(isert_task_of_send(send));
}
