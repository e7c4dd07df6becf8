// SPDX-License-Identifier: GPL-2.0
/*
 * The command window, which all of a session's LUNs share. If a slow one fills it, its
 * commands give their slots back early, so that the initiator can still reach the others.
 */
#include "task/window.h"

static void isert_window_count_luns(struct isert_conn *conn)
{
	struct se_dev_entry *entry;
	int count = 0;

	rcu_read_lock();
	isert_for_each_mapping(entry, conn)
		if (++count > 1)
			break;
	rcu_read_unlock();
	WRITE_ONCE(conn->window->shared, count > 1);
}

/* Before the last Login Response. */
void isert_window_start(struct isert_conn *conn)
{
	if (conn->params.discovery)
		return;
	isert_lio_narrow_window(conn, conn->params.window);
	isert_window_count_luns(conn);
}

/* In the receive context: steps over the CmdSN of a command that was aborted before its turn. */
void isert_window_skip(struct isert_conn *conn)
{
	isert_lio_set_exp_cmd_sn(conn, isert_lio_exp_cmd_sn(conn) + 1);
	isert_lio_advance_max_cmd_sn(conn);
	isert_window_announce(conn);
}

/* The window has moved, and there may be no response to say so. */
void isert_window_announce(struct isert_conn *conn)
{
	WRITE_ONCE(conn->window->moved, true);
	isert_conn_hurry_watchdog(conn);
}

/* For the watchdog, which sends a ping if so. */
bool isert_window_owes_announcement(struct isert_conn *conn)
{
	return xchg(&conn->window->moved, false) &&
	       READ_ONCE(conn->window->told_max_cmd_sn) != isert_lio_max_cmd_sn(conn);
}

static bool isert_window_can_give_back(const struct isert_conn *conn)
{
	return atomic_read(&conn->window->given_back) <
	       (ISERT_MAX_WINDOWS - 1) * conn->params.window;
}

/*
 * The slot stands for receive buffers, so the command must need none any more. Returns
 * false if there is no memory for the command that would take its place.
 */
static bool isert_window_give_back(struct isert_conn *conn, struct isert_task *task)
{
	if (!isert_task_in(task, ISERT_TASK_LIVE & ~ISERT_TASK_BIT(GATHERING)) ||
	    READ_ONCE(task->lent) || !isert_task_older_than(task, ISERT_SLOW_AGE) ||
	    READ_ONCE(task->slot) != ISERT_SLOT_HELD)
		return true;
	if (!isert_tasks_allow_extra(conn, ISERT_RANK_NEEDED))
		return false;
	if (cmpxchg(&task->slot, ISERT_SLOT_HELD, ISERT_SLOT_GIVEN_BACK) != ISERT_SLOT_HELD) {
		isert_tasks_end_extra(conn);
		return true;
	}

	atomic_inc(&conn->window->given_back);
	isert_lio_advance_max_cmd_sn(conn);
	WRITE_ONCE(conn->window->moved, true);
	return true;
}

/* For the watchdog. */
void isert_window_relieve(struct isert_conn *conn)
{
	struct isert_task *task;
	bool capped = false;

	isert_window_count_luns(conn);
	if (!isert_window_is_tight(conn))
		return;

	spin_lock(&conn->tasks->lock);
	isert_for_each_task(task, conn)
		if (!capped && isert_window_can_give_back(conn))
			capped = !isert_window_give_back(conn, task);
	spin_unlock(&conn->tasks->lock);

	WRITE_ONCE(conn->window->capped, capped);
	if (!capped && isert_window_is_tight(conn) && isert_window_can_give_back(conn))
		isert_conn_hurry_watchdog(conn);
}
