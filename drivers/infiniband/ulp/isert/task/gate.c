// SPDX-License-Identifier: GPL-2.0
/*
 * Between a command's arrival and its lane: holds it while SAM's task order or the fence
 * says that an older one must end first. LIO has one task set for all initiators, so the
 * order covers all of a backstore's sessions.
 *
 * Each ORDERED or HEAD OF QUEUE command is a barrier, and begins an epoch. A command waits
 * for the barriers up to its own epoch, and an ORDERED one for all earlier epochs as well.
 * With no barrier and no overdue write, a command passes without a lock of the gate's.
 */
#include "task/gate.h"

/* How often held commands are looked at, for what ends with no word to this gate. */
#define ISERT_REVIEW_PERIOD	(HZ / 10)

/* What one review has learnt. */
struct isert_review {
	struct isert_gate *gate;
	u32 oldest_epoch;		/* of a live command */
	bool has_head;
	struct isert_conn *waiter;	/* a session that waits for the task order */
	bool has_more_waiters;
	bool has_urged;
};

static struct isert_fence *isert_fence_of(const struct isert_task *task)
{
	return &(task->footprint.nexus ?: task->nexus)->gate->fence;
}

static bool isert_task_changes_blocks(const struct isert_task *task)
{
	return isert_changes_known_blocks(task->opcode) || task->footprint.known;
}

static bool isert_gate_fence_holds(struct isert_task *task)
{
	return isert_task_changes_blocks(task) && isert_fence_holds(isert_fence_of(task), task);
}

static void isert_gate_kick(struct isert_gate *gate)
{
	mod_delayed_work(isert_io_wq, &gate->review_work, 0);
}

static void isert_review_note(struct isert_task *task, void *data)
{
	struct isert_review *review = data;

	if (iscsi_sna_lt(task->epoch, review->oldest_epoch))
		review->oldest_epoch = task->epoch;
	review->has_head |= task->attribute == TCM_HEAD_TAG;
}

static bool isert_review_order_holds(struct isert_review *review, const struct isert_task *task)
{
	struct isert_task *first;

	if (!task->keeps_order)
		return false;
	if (review->has_head)
		return true;
	if (task->attribute == TCM_ORDERED_TAG)
		return iscsi_sna_lt(review->oldest_epoch, task->epoch);

	first = list_first_entry_or_null(&review->gate->barriers, struct isert_task, barrier_node);
	return first && iscsi_sna_lte(first->epoch, task->epoch);
}

/* Returns whether @task is still held. */
static bool isert_review_task(struct isert_review *review, struct isert_task *task)
{
	struct isert_tasks *tasks = task->conn->tasks;
	bool waits;

	if (!isert_task_in(task, ISERT_TASK_BIT(HELD)))
		return false;
	waits = isert_review_order_holds(review, task);
	if (waits) {
		review->has_more_waiters |= review->waiter && review->waiter != task->conn;
		review->waiter = task->conn;
	}
	waits = waits || isert_gate_fence_holds(task);
	/* While one that has been urged waits, what it waits for cannot be. */
	if (waits && !task->claim.urged)
		return true;

	spin_lock(&tasks->lock);
	if (task->state == ISERT_TASK_HELD && waits)
		isert_task_cancel(task);
	else if (task->state == ISERT_TASK_HELD)
		isert_lane_queue(isert_lane_of(task), task);
	spin_unlock(&tasks->lock);
	return false;
}

/* No session waits for data that another's path may never bring. */
static void isert_review_cancel_laggard(struct isert_task *task, void *data)
{
	struct isert_review *review = data;

	if (task->state == ISERT_TASK_GATHERING && !isert_task_awaits_grant(task) &&
	    isert_task_older_than(task, ISERT_FENCE_PROMISE) &&
	    (review->has_more_waiters || review->waiter != task->conn) &&
	    (isert_task_is_barrier(task) || task->epoch != review->gate->epoch))
		isert_task_cancel(task);
}

/* Held writes have memory, which an older command may need before they can go on. */
static void isert_review_urge(struct isert_task *task, void *data)
{
	struct isert_review *review = data;
	struct isert_task *other;

	if (review->has_urged || !isert_task_awaits_grant(task) ||
	    isert_review_order_holds(review, task))
		return;

	/* The fence makes a write wait for the older ones of its own session. */
	isert_for_each_task(other, task->conn)
		if (isert_task_in(other, ISERT_TASK_LIVE) && other->nexus == task->nexus &&
		    isert_task_awaits_grant(other) && iscsi_sna_lt(other->cmd_sn, task->cmd_sn) &&
		    !isert_review_order_holds(review, other))
			task = other;
	isert_claim_urge(&task->nexus->bin.purse, &task->claim);
	review->has_urged = true;
}

static void isert_gate_review_work(struct work_struct *work)
{
	struct isert_gate *gate = container_of(work, struct isert_gate, review_work.work);
	struct isert_review review = { .gate = gate };
	struct isert_task *task, *next;

	mutex_lock(&gate->lock);
	review.oldest_epoch = gate->epoch;
	if (gate->has_barriers)
		isert_task_set_visit(&gate->set, isert_review_note, &review);

	list_for_each_entry_safe(task, next, &gate->held, held_node) {
		if (isert_review_task(&review, task))
			continue;
		list_del(&task->held_node);
		isert_task_put(task);
	}
	if (review.waiter)
		isert_task_set_visit(&gate->set, isert_review_cancel_laggard, &review);

	WRITE_ONCE(gate->has_held, !list_empty(&gate->held));
	if (gate->has_held) {
		isert_task_set_visit(&gate->set, isert_review_urge, &review);
		queue_delayed_work(isert_io_wq, &gate->review_work, ISERT_REVIEW_PERIOD);
	}
	mutex_unlock(&gate->lock);
}

/* Returns false if @task has been cancelled. The review decides whether it must really wait. */
static bool isert_gate_hold(struct isert_gate *gate, struct isert_task *task)
{
	struct isert_tasks *tasks = task->conn->tasks;
	bool live;

	mutex_lock(&gate->lock);
	spin_lock(&tasks->lock);
	live = task->state == ISERT_TASK_GATHERING;
	if (live) {
		isert_task_move(task, ISERT_TASK_HELD);
		isert_task_hold(task);
		list_add_tail(&task->held_node, &gate->held);
		WRITE_ONCE(gate->has_held, true);
		isert_gate_kick(gate);
	}
	spin_unlock(&tasks->lock);
	mutex_unlock(&gate->lock);
	return live;
}

/* isert_gate_pass() for a command that may have to wait. */
bool isert_gate_examine(struct isert_task *task)
{
	struct isert_gate *gate = task->nexus->gate;

	/* A cancelled command must cancel no other. */
	if (!isert_task_in(task, ISERT_TASK_LIVE))
		return false;
	if ((READ_ONCE(gate->has_barriers) && task->keeps_order) || isert_gate_fence_holds(task))
		return isert_gate_hold(gate, task);
	return isert_gate_queue(task);
}

/* For a gathering command whose blocks are known. Cancels it if it comes too late. */
void isert_gate_admit_late(struct isert_task *task)
{
	struct isert_tasks *tasks = task->conn->tasks;

	if (isert_fence_admit_late(isert_fence_of(task), task))
		return;
	spin_lock(&tasks->lock);
	if (task->state == ISERT_TASK_GATHERING)
		isert_task_cancel(task);
	spin_unlock(&tasks->lock);
}

/* isert_gate_arrive() for a barrier. */
void isert_gate_raise_barrier(struct isert_gate *gate, struct isert_task *task)
{
	mutex_lock(&gate->lock);
	list_add_tail(&task->barrier_node, &gate->barriers);
	WRITE_ONCE(gate->has_barriers, true);
	task->epoch = gate->epoch + 1;
	WRITE_ONCE(gate->epoch, task->epoch);
	isert_task_move(task, ISERT_TASK_GATHERING);
	mutex_unlock(&gate->lock);
}

/* isert_gate_leave() for a command that others may be waiting for. */
void isert_gate_release(struct isert_gate *gate, struct isert_task *task)
{
	if (task->footprint.published)
		isert_fence_withdraw(isert_fence_of(task), task);
	if (isert_task_is_barrier(task)) {
		mutex_lock(&gate->lock);
		list_del(&task->barrier_node);
		WRITE_ONCE(gate->has_barriers, !list_empty(&gate->barriers));
		mutex_unlock(&gate->lock);
	}
	if (READ_ONCE(gate->has_held))
		isert_gate_kick(gate);
}

void isert_gate_init(struct isert_gate *gate)
{
	isert_task_set_init(&gate->set);
	isert_fence_init(&gate->fence, &gate->set);
	mutex_init(&gate->lock);
	INIT_LIST_HEAD(&gate->barriers);
	INIT_LIST_HEAD(&gate->held);
	INIT_DELAYED_WORK(&gate->review_work, isert_gate_review_work);
}

void isert_gate_destroy(struct isert_gate *gate)
{
	cancel_delayed_work_sync(&gate->review_work);
}
