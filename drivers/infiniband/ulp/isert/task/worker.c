// SPDX-License-Identifier: GPL-2.0
/*
 * The workers that take commands into a backend, which may keep them for minutes.
 *
 * A worker is a work item in the per-CPU pool, which starts the next item only when one
 * sleeps. Before a worker leaves commands queued behind the one that it executes, it
 * queues a spare. If the backend does not block, the worker does the whole batch under
 * one block plug, and the spare finds nothing. If it does block, the spare takes over and
 * queues another. So there are as many workers as the backend makes necessary. One that
 * rarely sleeps gets spares only once a later command's worker has found another asleep.
 *
 * A crew may always run one worker on each CPU. A further one needs a grant from the
 * host's max_workers, so only a backend that blocks comes near the lock that all share.
 */
#include <linux/blkdev.h>
#include <linux/moduleparam.h>

#include "task/dispatch.h"
#include "task/execute.h"
#include "task/worker.h"

/* Commands under one block plug. Then the responses that are ready get their turn. */
#define ISERT_WORKER_BATCH	32

/* So much copying pays for waking another CPU. A command counts for a page more than its data. */
#define ISERT_SHARE_LEN		SZ_64K

/* A crew may hold up to this fraction of the grants that are left, so some always are. */
#define ISERT_CREW_SHARE	4

static unsigned int max_workers = 1024;
module_param(max_workers, uint, 0644);
MODULE_PARM_DESC(max_workers, "Workers that may sleep in backends, for the host (default 1024)");

/* Taken outside tasks->lock. */
static DEFINE_SPINLOCK(isert_grants_lock);
static u32 isert_grants;

static void isert_worker_work(struct work_struct *work);

static void isert_worker_init(struct isert_worker *worker, struct isert_lane *lane)
{
	INIT_WORK(&worker->work, isert_worker_work);
	worker->lane = lane;
	lane->idle = worker;
}

/* Returns NULL for lack of memory. Then the lane has a busy worker, which will come back to it. */
static struct isert_worker *isert_lane_hire(struct isert_lane *lane)
{
	struct isert_worker *worker = lane->idle;

	lockdep_assert_held(&lane->conn->tasks->lock);
	if (unlikely(!worker)) {
		worker = kzalloc(sizeof(*worker), GFP_NOWAIT | __GFP_NOWARN);
		if (!worker)
			return NULL;
		isert_worker_init(worker, lane);
		worker->sibling = lane->first.sibling;
		lane->first.sibling = worker;
	}
	lane->idle = worker->next_idle;
	lane->busy++;
	return worker;
}

static bool isert_lane_call(struct isert_lane *lane, int cpu, bool with_grant)
{
	struct isert_worker *worker = isert_lane_hire(lane);

	if (unlikely(!worker))
		return false;
	worker->is_spare = false;
	worker->has_grant = with_grant;
	lane->called++;
	queue_work_on(cpu, lane->crew->wq, &worker->work);
	return true;
}

static void isert_lane_call_spare(struct isert_lane *lane)
{
	struct isert_worker *worker = isert_lane_hire(lane);

	if (unlikely(!worker))
		return;
	worker->is_spare = true;
	worker->has_grant = false;
	lane->has_spare = true;
	queue_work(lane->crew->wq, &worker->work);
}

/* Whether a command may start now. After the close none does: the teardown cancels them. */
static bool isert_lane_has_work(const struct isert_lane *lane)
{
	return !hlist_empty(&lane->queued) && likely(!isert_conn_closing(lane->conn));
}

static bool isert_lane_is_untended(const struct isert_lane *lane)
{
	return !lane->has_spare && !lane->called && isert_lane_has_work(lane);
}

/* The work item may be queued again from here on, so it must not block any more. */
static void isert_worker_retire(struct isert_worker *worker)
{
	struct isert_lane *lane = worker->lane;

	lockdep_assert_held(&lane->conn->tasks->lock);
	worker->next_idle = lane->idle;
	lane->idle = worker;
	lane->busy--;
}

/* A crew can always have one, so that its starved lanes have a grant to wait for. */
static bool isert_crew_may_grow(const struct isert_crew *crew)
{
	u32 limit = READ_ONCE(max_workers), left = limit - min(limit, isert_grants);

	lockdep_assert_held(&isert_grants_lock);
	return !crew->grants || crew->grants < left / ISERT_CREW_SHARE;
}

static void isert_crew_count_grant(struct isert_crew *crew, int more)
{
	crew->grants += more;
	isert_grants += more;
}

static void isert_crew_feed_starved(struct isert_crew *crew)
{
	while (!list_empty(&crew->starved) && isert_crew_may_grow(crew)) {
		struct isert_lane *lane;

		lane = list_first_entry(&crew->starved, struct isert_lane, starved_node);
		spin_lock(&lane->conn->tasks->lock);
		list_del_init(&lane->starved_node);
		if (isert_lane_has_work(lane) && isert_lane_call(lane, WORK_CPU_UNBOUND, true))
			isert_crew_count_grant(crew, 1);
		spin_unlock(&lane->conn->tasks->lock);
	}
}

/* If this fails, the worker has retired and its lane waits its turn. */
static bool isert_worker_get_grant(struct isert_worker *worker)
{
	struct isert_lane *lane = worker->lane;
	struct isert_crew *crew = lane->crew;
	bool granted;

	spin_lock(&isert_grants_lock);
	granted = list_empty(&crew->starved) && isert_crew_may_grow(crew);
	if (granted) {
		isert_crew_count_grant(crew, 1);
	} else {
		spin_lock(&lane->conn->tasks->lock);
		if (isert_lane_has_work(lane) && list_empty(&lane->starved_node))
			list_add_tail(&lane->starved_node, &crew->starved);
		isert_worker_retire(worker);
		spin_unlock(&lane->conn->tasks->lock);
		isert_crew_feed_starved(crew);
	}
	spin_unlock(&isert_grants_lock);
	return granted;
}

static void isert_crew_put_grant(struct isert_crew *crew)
{
	spin_lock(&isert_grants_lock);
	isert_crew_count_grant(crew, -1);
	isert_crew_feed_starved(crew);
	spin_unlock(&isert_grants_lock);
}

/* Executes a batch and retires. Called and returns with tasks->lock held, but drops it between. */
static void isert_worker_serve(struct isert_worker *worker, bool may_sleep)
	__must_hold(&worker->lane->conn->tasks->lock)
{
	struct isert_lane *lane = worker->lane;
	spinlock_t *lock = &lane->conn->tasks->lock; /* guards the lane */
	int left = ISERT_WORKER_BATCH;
	bool plugged = false;
	struct blk_plug plug;

	while (isert_lane_has_work(lane)) {
		struct isert_task *task;
		bool more;

		task = hlist_entry(lane->queued.first, struct isert_task, lane_node);
		isert_lane_remove(lane, task);
		task->times.started = local_clock();
		isert_task_move(task, ISERT_TASK_EXECUTING);
		more = !hlist_empty(&lane->queued);
		if (may_sleep && isert_lane_is_untended(lane))
			isert_lane_call_spare(lane);
		spin_unlock(lock);

		if (more && !plugged) {
			blk_start_plug(&plug);
			plugged = true;
		}
		isert_execute(task);

		spin_lock(lock);
		/* While lanes wait for a grant, they take turns command by command. */
		if (!--left || unlikely(!list_empty(&lane->crew->starved)))
			break;
	}
	if (plugged) {
		spin_unlock(lock);
		blk_finish_plug(&plug);
		spin_lock(lock);
	}

	isert_worker_retire(worker);
	if (unlikely(isert_lane_is_untended(lane)) && list_empty(&lane->starved_node))
		isert_lane_call(lane, WORK_CPU_UNBOUND, false);
}

static void isert_worker_work(struct work_struct *work)
{
	struct isert_worker *worker = container_of(work, struct isert_worker, work);
	struct isert_lane *lane = worker->lane;
	struct isert_tasks *tasks = lane->conn->tasks;
	atomic_t *running = raw_cpu_ptr(lane->crew->running);
	bool alone = atomic_inc_return(running) == 1;
	bool has_grant = worker->has_grant;

	spin_lock(&tasks->lock);
	if (worker->is_spare)
		lane->has_spare = false;
	else
		lane->called--;
	if (unlikely(!alone) && !has_grant && isert_lane_has_work(lane)) {
		spin_unlock(&tasks->lock);
		has_grant = isert_worker_get_grant(worker);
		if (!has_grant)
			goto out;
		spin_lock(&tasks->lock);
	}
	isert_worker_serve(worker, lane->crew->traits.sleeps || !alone);
	spin_unlock(&tasks->lock);

	if (unlikely(has_grant))
		isert_crew_put_grant(lane->crew);
out:
	atomic_dec(running);
}

/* A lone command stays on this CPU, where it wakes nobody. */
static bool isert_lane_should_share(struct isert_lane *lane, const struct isert_task *task)
{
	if (!lane->crew->traits.copies || isert_tasks_active(lane->conn) < ISERT_MIN_BATCH)
		return false;
	lane->unshared_len += task->expected_len + SZ_4K;
	if (lane->unshared_len < ISERT_SHARE_LEN)
		return false;
	lane->unshared_len = 0;
	return lane->called + 1 < lane->conn->dispatcher->count;
}

/* isert_lane_queue() for a command that may need a worker of its own. */
void isert_lane_staff(struct isert_lane *lane, const struct isert_task *task)
{
	struct isert_conn *conn = lane->conn;

	if (isert_lane_should_share(lane, task) ||
	    (!lane->called && READ_ONCE(conn->dispatcher->outrun)))
		isert_lane_call(lane, isert_dispatch_other_cpu(conn), false);
	else if (!lane->called)
		isert_lane_call(lane, WORK_CPU_UNBOUND, false);
}

/* @lane starts zeroed. */
void isert_lane_init(struct isert_lane *lane, struct isert_conn *conn, struct isert_crew *crew)
{
	lane->conn = conn;
	lane->crew = crew;
	INIT_LIST_HEAD(&lane->starved_node);
	isert_worker_init(&lane->first, lane);
}

/* It has no command. Waits for its workers: a flush may go on after it has been answered. */
void isert_lane_destroy(struct isert_lane *lane)
{
	struct isert_worker *worker, *next;

	spin_lock(&isert_grants_lock);
	spin_lock(&lane->conn->tasks->lock);
	list_del_init(&lane->starved_node);
	spin_unlock(&lane->conn->tasks->lock);
	spin_unlock(&isert_grants_lock);

	for (worker = &lane->first; worker; worker = worker->sibling)
		flush_work(&worker->work);
	for (worker = lane->first.sibling; worker; worker = next) {
		next = worker->sibling;
		kfree(worker);
	}
}

int isert_crew_init(struct isert_crew *crew, struct workqueue_struct *wq,
		    struct isert_backend_traits traits)
{
	crew->wq = wq;
	crew->traits = traits;
	INIT_LIST_HEAD(&crew->starved);
	crew->running = alloc_percpu(atomic_t);
	return crew->running ? 0 : -ENOMEM;
}

/* Also takes a zeroed crew. */
void isert_crew_destroy(struct isert_crew *crew)
{
	free_percpu(crew->running);
}
