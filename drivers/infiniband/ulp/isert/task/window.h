/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_WINDOW_H
#define ISERT_WINDOW_H

#include "task/task.h"
#include "verbs/rq.h"

/* A command of this age is slow: its slot of the window may go to another LUN. */
#define ISERT_SLOW_AGE		(HZ / 10)

/* The most commands that a session can have, in windows: one, and the rest given back. */
#define ISERT_MAX_WINDOWS	4

/* In task->slot. */
enum isert_slot {
	ISERT_SLOT_NONE,
	ISERT_SLOT_HELD,
	ISERT_SLOT_GIVEN_BACK,		/* before the command's end */
};

/* ExpCmdSN and MaxCmdSN themselves are in LIO's session, which shows them. */
struct isert_window {
	atomic_t given_back;
	atomic_t lent;			/* receive buffers that hold a command's data */
	bool shared;			/* the session has several LUNs */
	bool capped;			/* the budget has no room for more commands */
	int moved;			/* with no response to say so */
	u32 told_max_cmd_sn;		/* the post work's */
};

/* How many more commands the initiator may send. */
static inline u32 isert_window_room(const struct isert_conn *conn)
{
	return isert_lio_max_cmd_sn(conn) - isert_lio_exp_cmd_sn(conn) + 1;
}

/* Whether slow commands may be keeping another LUN's out. */
static inline bool isert_window_is_tight(const struct isert_conn *conn)
{
	return READ_ONCE(conn->window->shared) &&
	       isert_window_room(conn) <= conn->params.window / 8;
}

/*
 * Whether the session has so many commands that a slow LUN must take no more. Twice the
 * default window is more than Linux's initiator sends by default, so it meets no refusal.
 */
static inline bool isert_window_is_overdrawn(const struct isert_conn *conn)
{
	int given_back = atomic_read(&conn->window->given_back);

	return unlikely(given_back > 0) &&
	       (given_back > conn->params.window + isert_window_room(conn) ||
		READ_ONCE(conn->window->capped));
}

/*
 * Accepts the request, and with it its CmdSN. The session has one connection,
 * whose receive context has put the requests in order.
 */
static inline void isert_window_accept(struct isert_task *task, const struct iscsi_hdr *bhs)
{
	task->itt = bhs->itt;
	task->cmd_sn = isert_lio_exp_cmd_sn(task->conn);
	if (unlikely(bhs->opcode & ISCSI_OP_IMMEDIATE))
		return;
	WRITE_ONCE(task->slot, ISERT_SLOT_HELD);
	isert_lio_set_exp_cmd_sn(task->conn, task->cmd_sn + 1);
}

/* A command that keeps its receive buffer cannot give its slot back, so some must not. */
static inline bool isert_window_may_lend(const struct isert_conn *conn)
{
	return !READ_ONCE(conn->window->shared) ||
	       atomic_read(&conn->window->lent) < conn->params.window * 3 / 4;
}

/* The task keeps @recv until isert_window_release(). */
static inline void isert_window_lend(struct isert_task *task, struct isert_recv *recv)
{
	task->lent = recv;
	atomic_inc(&task->conn->window->lent);
}

static inline struct isert_recv *isert_window_unlend(struct isert_task *task)
{
	struct isert_recv *recv = task->lent;

	atomic_dec(&task->conn->window->lent);
	WRITE_ONCE(task->lent, NULL);
	return recv;
}

/* Once, at the task's end. The buffer is posted again before any PDU tells of the free slot. */
static inline void isert_window_release(struct isert_conn *conn, struct isert_task *task)
{
	u32 slot = xchg(&task->slot, ISERT_SLOT_NONE);

	if (task->lent)
		isert_rq_release(conn->rq, isert_window_unlend(task));
	if (likely(slot == ISERT_SLOT_HELD)) {
		isert_lio_advance_max_cmd_sn(conn);
	} else if (slot == ISERT_SLOT_GIVEN_BACK) {
		atomic_dec(&conn->window->given_back);
		isert_tasks_end_extra(conn);
	}
}

/* In ->build(): returns the MaxCmdSN for the PDU. */
static inline u32 isert_window_tell(struct isert_conn *conn)
{
	u32 max_cmd_sn = isert_lio_max_cmd_sn(conn);

	WRITE_ONCE(conn->window->told_max_cmd_sn, max_cmd_sn);
	return max_cmd_sn;
}

void isert_window_start(struct isert_conn *conn);
void isert_window_skip(struct isert_conn *conn);
void isert_window_announce(struct isert_conn *conn);
bool isert_window_owes_announcement(struct isert_conn *conn);
void isert_window_relieve(struct isert_conn *conn);

#endif /* ISERT_WINDOW_H */
