/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SUBMIT_H
#define ISERT_SUBMIT_H

#include "task.h"

/* Takes over a function, or a command with all its data. Returns whether a kick is needed. */
static inline bool isert_submit_queue(struct isert_conn *conn, struct isert_task *task)
{
	return isert_fifo_push(&conn->ready, &task->ready);
}

/* On this CPU, which wakes nobody. */
static inline void isert_submit_kick(struct isert_conn *conn)
{
	queue_work(isert_submit_wq, &conn->submit_work);
}

void isert_submit_kick_elsewhere(struct isert_conn *conn);
void isert_submit_work(struct work_struct *work);

#endif /* ISERT_SUBMIT_H */
