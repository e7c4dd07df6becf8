// SPDX-License-Identifier: GPL-2.0
/*
 * How any context finds a command between its arrival and its answer, and takes back one
 * that has not started. That waits for nothing: not for a worker, not for the command's
 * data, and not for the peer.
 *
 * Looking is rare, so it walks all of a connection's tasks, and no command pays for a list.
 */
#include "task/nexus.h"
#include "task/window.h"

void isert_task_set_init(struct isert_task_set *set)
{
	mutex_init(&set->lock);
	INIT_LIST_HEAD(&set->nexuses);
}

static bool isert_nexus_has(const struct isert_nexus *nexus, const struct isert_task *task,
			    unsigned int states)
{
	lockdep_assert_held(&nexus->conn->tasks->lock);
	return isert_task_in(task, states) && task->nexus == nexus;
}

/* Calls @visit, under the command's tasks->lock, for each that may yet read or change blocks. */
void isert_task_set_visit(struct isert_task_set *set,
			  void (*visit)(struct isert_task *task, void *data), void *data)
{
	struct isert_nexus *nexus;
	struct isert_task *task;

	mutex_lock(&set->lock);
	list_for_each_entry(nexus, &set->nexuses, set_node) {
		if (!atomic_read(&nexus->users))
			continue;
		spin_lock(&nexus->conn->tasks->lock);
		isert_for_each_task(task, nexus->conn)
			if (isert_nexus_has(nexus, task, ISERT_TASK_LIVE))
				visit(task, data);
		spin_unlock(&nexus->conn->tasks->lock);
	}
	mutex_unlock(&set->lock);
}

/* @nexus is zeroed, but for its connection. @crews has one for each kind of lane. */
void isert_nexus_attach(struct isert_nexus *nexus, struct isert_task_set *set,
			struct isert_crew *crews)
{
	int kind;

	for (kind = 0; kind < ISERT_LANE_KINDS; kind++)
		isert_lane_init(&nexus->lanes[kind], nexus->conn, &crews[kind]);

	mutex_lock(&set->lock);
	list_add_tail(&nexus->set_node, &set->nexuses);
	mutex_unlock(&set->lock);
}

/* It has no user. Unless it is idle too, this may wait for the backend. */
void isert_nexus_detach(struct isert_nexus *nexus, struct isert_task_set *set)
{
	int kind;

	mutex_lock(&set->lock);
	list_del(&nexus->set_node);
	mutex_unlock(&set->lock);

	for (kind = 0; kind < ISERT_LANE_KINDS; kind++)
		isert_lane_destroy(&nexus->lanes[kind]);
}

bool isert_nexus_is_idle(struct isert_nexus *nexus)
{
	bool idle = !atomic_read_acquire(&nexus->users);
	int kind;

	spin_lock(&nexus->conn->tasks->lock);
	for (kind = 0; kind < ISERT_LANE_KINDS; kind++)
		idle &= !nexus->lanes[kind].busy;
	spin_unlock(&nexus->conn->tasks->lock);
	return idle;
}

bool isert_nexus_is_slow(struct isert_nexus *nexus)
{
	struct isert_task *task;

	spin_lock(&nexus->conn->tasks->lock);
	isert_for_each_task(task, nexus->conn)
		if (isert_nexus_has(nexus, task, ISERT_TASK_LIVE) &&
		    isert_task_older_than(task, ISERT_SLOW_AGE))
			break;
	spin_unlock(&nexus->conn->tasks->lock);
	return task;
}

void isert_nexus_watch_all(struct isert_nexus *nexus)
{
	struct isert_task *task;

	spin_lock(&nexus->conn->tasks->lock);
	isert_for_each_task(task, nexus->conn)
		if (isert_nexus_has(nexus, task, ISERT_TASK_UNANSWERED))
			isert_task_watch(task);
	spin_unlock(&nexus->conn->tasks->lock);
}

/* Whether a watched command from before @cmd_sn is unanswered. */
bool isert_nexus_is_watched(struct isert_nexus *nexus, u32 cmd_sn)
{
	struct isert_task *task;

	spin_lock(&nexus->conn->tasks->lock);
	isert_for_each_task(task, nexus->conn)
		if (task->watched && task->nexus == nexus && iscsi_sna_lt(task->cmd_sn, cmd_sn))
			break;
	spin_unlock(&nexus->conn->tasks->lock);
	return task;
}

bool isert_task_is_watched(struct isert_task *task)
{
	bool watched;

	spin_lock(&task->conn->tasks->lock);
	watched = task->watched;
	spin_unlock(&task->conn->tasks->lock);
	return watched;
}

/*
 * Ends a command that has not started, with BUSY unless it has been aborted. Initiators
 * repeat such a command without counting an error. The core tells us in a worker of its own.
 */
void isert_task_cancel(struct isert_task *task)
{
	if (task->state == ISERT_TASK_GATHERING) {
		isert_task_move(task, ISERT_TASK_DISCARDING);
		/* It need not wait for the Data-Out of one that has been aborted. */
		isert_conn_kick_receiver(task->conn);
	} else {
		if (task->state == ISERT_TASK_QUEUED)
			isert_lane_remove(isert_lane_of(task), task);
		else if (task->state == ISERT_TASK_STARVED)
			list_del(&task->starved_node);
		isert_task_move(task, ISERT_TASK_CANCELLED);
	}
	target_complete_cmd(&task->se_cmd, SAM_STAT_BUSY);
}

/*
 * Aborts a live command, at once unless the backend has it. One that the backend has just
 * finished may still get its usual status. @with_status asks for TASK ABORTED.
 */
void isert_task_abort(struct isert_task *task, bool with_status)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	lockdep_assert_held(&task->conn->tasks->lock);
	spin_lock_irq(&se_cmd->t_state_lock);
	if (!(se_cmd->transport_state & CMD_T_ABORTED))
		se_cmd->transport_state |= CMD_T_ABORTED | (with_status ? CMD_T_TAS : 0);
	spin_unlock_irq(&se_cmd->t_state_lock);

	if (isert_task_in(task, ISERT_TASK_UNSTARTED))
		isert_task_cancel(task);
}

/* The session has ended. */
void isert_tasks_abort_unstarted(struct isert_conn *conn)
{
	struct isert_task *task;

	spin_lock(&conn->tasks->lock);
	isert_for_each_task(task, conn)
		if (isert_task_in(task, ISERT_TASK_UNSTARTED))
			isert_task_abort(task, false);
	spin_unlock(&conn->tasks->lock);
}

/* The core does not tell us what it has marked for PREEMPT AND ABORT or another fabric's reset. */
void isert_tasks_cancel_aborted(struct isert_conn *conn)
{
	struct isert_task *task;

	spin_lock(&conn->tasks->lock);
	isert_for_each_task(task, conn)
		if (isert_task_in(task, ISERT_TASK_UNSTARTED) && isert_task_aborted(task))
			isert_task_cancel(task);
	spin_unlock(&conn->tasks->lock);
}

/* In the receive context: queues the reads again whose wait for memory is over. */
void isert_tasks_resume_starved(struct isert_conn *conn)
{
	struct isert_task *task, *next;

	spin_lock(&conn->tasks->lock);
	list_for_each_entry_safe(task, next, &conn->tasks->starved, starved_node) {
		if (isert_task_awaits_grant(task))
			continue;
		list_del(&task->starved_node);
		isert_lane_queue(isert_lane_of(task), task);
	}
	spin_unlock(&conn->tasks->lock);
}
