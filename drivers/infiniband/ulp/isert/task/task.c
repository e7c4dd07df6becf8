// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's tasks. The receive context takes them, and makes more as the session
 * needs them. Any context gives them back, once both the backend and the adapter are
 * done with their memory. They are freed with the connection.
 */
#include <linux/slab.h>
#include <trace/events/isert.h>

#include "task/nexus.h"
#include "task/task.h"
#include "wire/sizing.h"

#define ISERT_PREPAID_TEXT_LEN	128
#define ISERT_TASK_COST \
	(sizeof(struct isert_task) + sizeof(struct isert_tx) + ISERT_PREPAID_TEXT_LEN)

static struct kmem_cache *isert_task_cache;

int isert_task_cache_init(void)
{
	isert_task_cache = KMEM_CACHE(isert_task, SLAB_HWCACHE_ALIGN);
	return isert_task_cache ? 0 : -ENOMEM;
}

void isert_task_cache_exit(void)
{
	kmem_cache_destroy(isert_task_cache);
}

void isert_tasks_init(struct isert_tasks *tasks)
{
	spin_lock_init(&tasks->lock);
	INIT_LIST_HEAD(&tasks->starved);
	init_completion(&tasks->ended);
}

/* Adds a free task. */
static int isert_tasks_grow(struct isert_conn *conn)
{
	struct isert_tasks *tasks = conn->tasks;
	struct isert_task *task;

	if (tasks->count >= atomic_read(&tasks->allowance))
		return -EBUSY;
	task = kmem_cache_zalloc(isert_task_cache, ISERT_GFP);
	if (!task)
		return -ENOMEM;
	if (isert_send_init(conn, &task->send)) {
		kmem_cache_free(isert_task_cache, task);
		return -ENOMEM;
	}

	task->conn = conn;
	spin_lock(&tasks->lock);
	hlist_add_head(&task->node, &tasks->all);
	spin_unlock(&tasks->lock);
	WRITE_ONCE(tasks->count, tasks->count + 1);
	llist_add(&task->free_node, &tasks->free);
	return 0;
}

/* A few extra ones are paid for, so that a stalled LUN cannot take all of any session's window. */
static u32 isert_tasks_prepaid(u32 window)
{
	return isert_task_count(window) + window / 8;
}

/* What the login must reserve for them. */
size_t isert_tasks_cost(u32 window)
{
	return isert_tasks_prepaid(window) * ISERT_TASK_COST;
}

/* For a request that holds a task but no slot of the window. Fails if the budget has no room. */
bool isert_tasks_allow_extra(struct isert_conn *conn, enum isert_rank rank)
{
	struct isert_tasks *tasks = conn->tasks;

	lockdep_assert_held(&tasks->lock);
	if (atomic_read(&tasks->allowance) >= tasks->paid) {
		if (!isert_reserve(&conn->reservation, ISERT_TASK_COST, rank))
			return false;
		tasks->paid++;
	}
	atomic_inc(&tasks->allowance);
	return true;
}

/* Once the window is known. With these few, the session gets by if no more can be had. */
int isert_tasks_start(struct isert_conn *conn)
{
	int err = 0;

	conn->tasks->paid = isert_tasks_prepaid(conn->params.window);
	atomic_set(&conn->tasks->allowance, isert_task_count(conn->params.window));
	while (!err && conn->tasks->count < ISERT_SPARE_RECVS)
		err = isert_tasks_grow(conn);
	return err;
}

/* Waits only for memory. If there is no task, the next that is freed runs the receive context. */
struct isert_task *isert_task_get(struct isert_conn *conn)
{
	struct isert_tasks *tasks = conn->tasks;
	struct isert_task *task;
	u32 active;

	if (unlikely(llist_empty(&tasks->free)) && isert_tasks_grow(conn))
		return NULL;

	task = llist_entry(llist_del_first(&tasks->free), struct isert_task, free_node);
	isert_task_move(task, ISERT_TASK_RECEIVED);
	atomic_set(&task->refs, 1);

	active = atomic_inc_return(&tasks->active);
	if (active > tasks->peak_active)
		WRITE_ONCE(tasks->peak_active, active);
	return task;
}

/* Sets task->text to task->text_len zeroed bytes, and padding. */
bool isert_task_alloc_text(struct isert_task *task)
{
	size_t len = ALIGN(task->text_len, ISCSI_PAD_LEN);

	task->text = kzalloc(len, ISERT_GFP);
	/* The login has paid for a short one, so common pings are never refused. */
	if (!task->text || len <= ISERT_PREPAID_TEXT_LEN)
		return task->text;
	if (!isert_reserve(&task->conn->reservation, roundup_pow_of_two(len), ISERT_RANK_URGENT))
		return false;
	task->text_reserved = roundup_pow_of_two(len);
	return true;
}

static void isert_task_forget_footprint(struct isert_footprint *footprint)
{
	if (footprint->nexus)
		isert_nexus_put(footprint->nexus);
	kvfree(footprint->extents);
	footprint->nexus = NULL;
	footprint->extents = NULL;
	footprint->known = false;
}

/* The last reference has gone. */
void isert_task_free(struct isert_task *task)
{
	struct isert_conn *conn = task->conn;
	struct isert_tasks *tasks = conn->tasks;

	trace_isert_task_free(conn->id, task->itt);
	if (unlikely(task->footprint.known || task->footprint.extents))
		isert_task_forget_footprint(&task->footprint);
	if (likely(task->nexus)) {
		/* A backend that leaves a read unfilled must not show keys or names instead. */
		isert_task_drop_data(task, task->layout != ISERT_LAYOUT_ZEROED_PAGES);
		isert_nexus_put(task->nexus);
		task->nexus = NULL;
	}
	if (unlikely(task->text)) {
		kfree(task->text);
		task->text = NULL;
		if (task->text_reserved)
			isert_unreserve(&conn->reservation, task->text_reserved);
		task->text_reserved = 0;
	}

	isert_task_move(task, ISERT_TASK_FREE);
	if (llist_add(&task->free_node, &tasks->free))
		isert_conn_kick_receiver(conn);
	/* Last: the connection may be freed as soon as it has no task. */
	if (unlikely(atomic_dec_return(&tasks->active) == ISERT_TASKS_AWAITED))
		complete(&tasks->ended);
}

/* ->done() of a response. */
void isert_task_sent(struct isert_conn *conn, struct isert_send *send)
{
	isert_task_put(isert_task_of_send(send));
}

/*
 * Once the receive context has stopped. LIO's command counter would do, but for an
 * RCU grace period that adds up as a portal group closes its sessions one by one.
 */
void isert_tasks_wait(struct isert_conn *conn)
{
	if (atomic_fetch_or(ISERT_TASKS_AWAITED, &conn->tasks->active))
		wait_for_completion(&conn->tasks->ended);
}

/* After isert_sq_free(), which follows their sends. */
void isert_tasks_free(struct isert_tasks *tasks)
{
	struct isert_task *task;
	struct hlist_node *next;

	hlist_for_each_entry_safe(task, next, &tasks->all, node)
		kmem_cache_free(isert_task_cache, task);
}
