// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a late write from replacing a newer one. An initiator that gives up on a path
 * goes on by another, while its old write may be anywhere from the wire to the disk.
 *
 * A write is overdue once it is a second old or its session has ended. Overdue writes
 * are published, and a newer write of the same blocks waits for one that the backend has,
 * and cancels one that has not started. While none is published, a write takes no lock.
 *
 * The writes themselves see to it that the last scan for overdue ones is recent, so the
 * promise depends on no timer. A write that a scan leaves out as too young is at most
 * ISERT_OVERDUE_AGE + ISERT_SCAN_LIFE old when the next is due.
 */
#include <linux/interval_tree_generic.h>

#include "task/fence.h"

#define ISERT_SCAN_LIFE		(HZ / 2)

static_assert(ISERT_OVERDUE_AGE + ISERT_SCAN_LIFE < ISERT_FENCE_PROMISE);

#define ISERT_FIRST(footprint)	((footprint)->hull.first)
#define ISERT_LAST(footprint)	((footprint)->hull.last)

INTERVAL_TREE_DEFINE(struct isert_footprint, node, u64, subtree_last, ISERT_FIRST, ISERT_LAST,
		     static, isert_published)

void isert_fence_init(struct isert_fence *fence, struct isert_task_set *set)
{
	fence->set = set;
	mutex_init(&fence->lock);
	fence->published = RB_ROOT_CACHED;
	fence->scan_expiry = jiffies - ISERT_FENCE_PROMISE;
}

/* Most writes never get here, so a CDB's blocks are read only now. False if there are none. */
static bool isert_fence_measure(struct isert_task *task)
{
	struct isert_footprint *footprint = &task->footprint;

	if (footprint->published || !isert_changes_known_blocks(task->opcode))
		return true;
	footprint->hull = ISERT_ALL_BLOCKS;
	return task->opcode.change == ISERT_CHANGES_ANY ||
	       isert_cdb_extent(task->se_cmd.t_task_cdb, &footprint->hull);
}

/* The command is live, so it has yet to pass isert_fence_withdraw(). */
static void isert_fence_publish(struct isert_fence *fence, struct isert_task *task)
{
	lockdep_assert_held(&fence->lock);
	lockdep_assert_held(&task->conn->tasks->lock);
	if (task->footprint.published || !isert_fence_measure(task))
		return;
	task->footprint.published = true;
	isert_published_insert(&task->footprint, &fence->published);
	WRITE_ONCE(fence->has_published, true);
}

static void isert_fence_publish_if_overdue(struct isert_task *task, void *fence)
{
	/* Those whose parameter list names their blocks are published as soon as it has come. */
	if (isert_changes_known_blocks(task->opcode) &&
	    (isert_task_older_than(task, ISERT_OVERDUE_AGE) || isert_conn_closing(task->conn)))
		isert_fence_publish(fence, task);
}

static void isert_fence_scan(struct isert_fence *fence)
{
	int closings = atomic_read_acquire(&isert_closings);
	unsigned long now = jiffies;

	lockdep_assert_held(&fence->lock);
	if (closings == fence->scan_closings &&
	    time_in_range_open(now, fence->scan_expiry - HZ, fence->scan_expiry))
		return;

	isert_task_set_visit(fence->set, isert_fence_publish_if_overdue, fence);
	/* Both pair with isert_fence_is_clear(): it sees what has been published. */
	smp_store_release(&fence->scan_closings, closings);
	smp_store_release(&fence->scan_expiry, now + ISERT_SCAN_LIFE); /* as above */
}

/**
 * isert_fence_admit_late() - publish a write that the scans could not see from its arrival
 * @fence: that of the backstore which it changes
 * @task: a command that is gathering, and whose blocks are known
 *
 * It has waited behind a gap in the CmdSNs, or names its blocks in its data.
 *
 * Return: false if it is too late, because a much newer write may have started meanwhile.
 */
bool isert_fence_admit_late(struct isert_fence *fence, struct isert_task *task)
{
	bool in_time;

	mutex_lock(&fence->lock);
	/* No write has started since the scan expired. */
	in_time = !time_in_range(fence->scan_expiry, task->arrival + ISERT_FENCE_PROMISE,
				 jiffies + HZ);
	spin_lock(&task->conn->tasks->lock);
	if (in_time && isert_task_in(task, ISERT_TASK_LIVE))
		isert_fence_publish(fence, task);
	spin_unlock(&task->conn->tasks->lock);
	mutex_unlock(&fence->lock);
	return in_time;
}

/* Their hulls overlap. Two lists are not compared in full: a peer could make that take long. */
static bool isert_footprints_overlap(const struct isert_footprint *a,
				     const struct isert_footprint *b)
{
	u32 i;

	if (!a->extents)
		swap(a, b);
	if (!a->extents)
		return true;
	for (i = 0; i < a->count; i++)
		if (a->extents[i].first <= b->hull.last && b->hull.first <= a->extents[i].last)
			return true;
	return false;
}

static bool isert_fence_is_older(const struct isert_task *old, const struct isert_task *task)
{
	if (old->conn == task->conn)
		return iscsi_sna_lt(old->cmd_sn, task->cmd_sn);
	return isert_conn_closing(old->conn) || time_before(old->arrival, task->arrival);
}

/* Returns whether @task must wait for @old, which it would otherwise overtake. */
static bool isert_fence_settle(struct isert_task *old, const struct isert_task *task)
{
	/* A session's own path is alive. But all that is held waits for HEAD OF QUEUE. */
	bool can_wait = old->conn == task->conn && task->attribute != TCM_HEAD_TAG;
	bool live;

	spin_lock(&old->conn->tasks->lock);
	if (!can_wait && isert_task_in(old, ISERT_TASK_UNSTARTED))
		isert_task_cancel(old);
	live = isert_task_in(old, ISERT_TASK_LIVE);
	spin_unlock(&old->conn->tasks->lock);
	return live;
}

/* Whether a write that has its data must wait. Cancels the older ones that it need not wait for. */
bool isert_fence_holds(struct isert_fence *fence, struct isert_task *task)
{
	const struct isert_extent *hull = &task->footprint.hull;
	struct isert_footprint *other = NULL;
	bool holds = false;

	mutex_lock(&fence->lock);
	isert_fence_scan(fence);
	/* One whose session has ended will never start, and must cancel no other. */
	if (isert_conn_closing(task->conn))
		holds = true;
	else if (isert_fence_measure(task))
		other = isert_published_iter_first(&fence->published, hull->first, hull->last);

	for (; other && !holds; other = isert_published_iter_next(other, hull->first, hull->last)) {
		struct isert_task *old = container_of(other, struct isert_task, footprint);

		holds = isert_fence_is_older(old, task) &&
			isert_footprints_overlap(other, &task->footprint) &&
			isert_fence_settle(old, task);
	}
	mutex_unlock(&fence->lock);
	return holds;
}

/* For a published command that is no longer live. */
void isert_fence_withdraw(struct isert_fence *fence, struct isert_task *task)
{
	mutex_lock(&fence->lock);
	isert_published_remove(&task->footprint, &fence->published);
	task->footprint.published = false;
	WRITE_ONCE(fence->has_published, !RB_EMPTY_ROOT(&fence->published.rb_root));
	mutex_unlock(&fence->lock);
}
