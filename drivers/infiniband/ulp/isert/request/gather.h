/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_GATHER_H
#define ISERT_GATHER_H

#include "task/task.h"

/* The receive context's own. */
struct isert_gatherer {
	struct list_head awaiting;	/* commands whose Data-Out is to come */
	unsigned long data_out_time;	/* when that list last made progress */
	u32 stray_bursts;		/* commands that ended before their Data-Out did */
};

static inline bool isert_gather_is_waiting(const struct isert_conn *conn)
{
	return !list_empty(&conn->gatherer->awaiting);
}

void isert_gatherer_init(struct isert_gatherer *gatherer);
void isert_gather_start(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv);
void isert_gather_discard(struct isert_conn *conn, struct isert_task *task,
			  struct isert_recv *recv);
void isert_gather_abandon(struct isert_conn *conn, struct isert_recv *recv);
bool isert_gather_data_out(struct isert_conn *conn, const struct isert_recv *recv);
bool isert_gather_take_stray(struct isert_conn *conn, const struct isert_recv *recv);
void isert_gather_flush_cancelled(struct isert_conn *conn);
void isert_gather_sweep(struct isert_conn *conn, bool idle);

#endif /* ISERT_GATHER_H */
