/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_GATE_H
#define ISERT_GATE_H

#include "task/fence.h"

/* Decides when a command for one backstore may start. */
struct isert_gate {
	struct isert_task_set set;
	struct isert_fence fence;
	struct mutex lock;		/* taken outside any fence's */
	struct list_head barriers;	/* live ORDERED and HEAD OF QUEUE commands, oldest first */
	struct list_head held;		/* oldest first; each is referenced */
	struct delayed_work review_work;
	/* Each command reads these without the lock. */
	u32 epoch;			/* counts the barriers that have arrived */
	bool has_barriers;
	bool has_held;
};

/* All younger commands wait for such a one. */
static inline bool isert_task_is_barrier(const struct isert_task *task)
{
	return task->attribute == TCM_ORDERED_TAG || task->attribute == TCM_HEAD_TAG;
}

void isert_gate_init(struct isert_gate *gate);
void isert_gate_destroy(struct isert_gate *gate);
void isert_gate_raise_barrier(struct isert_gate *gate, struct isert_task *task);
void isert_gate_admit_late(struct isert_task *task);
bool isert_gate_examine(struct isert_task *task);
void isert_gate_release(struct isert_gate *gate, struct isert_task *task);

/*
 * In the receive context: gives a parsed command its place in the order. It is gathering
 * from here on, and any context may cancel it.
 */
static inline void isert_gate_arrive(struct isert_task *task)
{
	struct isert_gate *gate = task->nexus->gate;

	/* The core lets INQUIRY and REPORT LUNS pass as HEAD OF QUEUE; they hold up nothing. */
	task->keeps_order = task->se_cmd.sam_task_attr != TCM_HEAD_TAG;
	if (unlikely(isert_task_is_barrier(task))) {
		isert_gate_raise_barrier(gate, task);
	} else {
		task->epoch = READ_ONCE(gate->epoch);
		isert_task_move(task, ISERT_TASK_GATHERING);
	}
	if (unlikely(isert_task_older_than(task, ISERT_OVERDUE_AGE)) &&
	    isert_changes_known_blocks(task->opcode))
		isert_gate_admit_late(task);
}

static inline bool isert_gate_queue(struct isert_task *task)
{
	struct isert_tasks *tasks = task->conn->tasks;
	bool live;

	spin_lock(&tasks->lock);
	live = task->state == ISERT_TASK_GATHERING;
	if (likely(live))
		isert_lane_queue(isert_lane_of(task), task);
	spin_unlock(&tasks->lock);
	return live;
}

/**
 * isert_gate_pass() - send a command on to its lane, now or when its turn comes
 * @task: one that has arrived, and now has all its data
 *
 * Return: true if the gate has taken it over; false if it has been cancelled meanwhile.
 */
static inline bool isert_gate_pass(struct isert_task *task)
{
	struct isert_gate *gate = task->nexus->gate;

	if (unlikely(READ_ONCE(gate->has_barriers) || task->footprint.known) ||
	    (task->opcode.change && unlikely(!isert_fence_is_clear(&gate->fence))))
		return isert_gate_examine(task);
	return isert_gate_queue(task);
}

/* Once for each command that has arrived, when it is no longer live. May sleep. */
static inline void isert_gate_leave(struct isert_task *task)
{
	struct isert_gate *gate = task->nexus->gate;

	if (unlikely(task->footprint.published || isert_task_is_barrier(task) ||
		     READ_ONCE(gate->has_held)))
		isert_gate_release(gate, task);
}

#endif /* ISERT_GATE_H */
