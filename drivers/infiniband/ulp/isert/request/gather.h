/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_GATHER_H
#define ISERT_GATHER_H

#include "task/task.h"

/* The receive context's own. */
struct isert_gatherer {
	struct list_head awaiting;	/* commands whose Data-Out is to come */
	struct list_head parked;	/* those that wait for memory, oldest first */
	unsigned long data_out_time;	/* when that list last made progress */
	bool has_fetches;		/* they are staged */
	u32 stray_bursts;		/* commands that ended before their Data-Out did */
};

static inline bool isert_gather_is_waiting(const struct isert_conn *conn)
{
	return !list_empty(&conn->gatherer->awaiting) || !list_empty(&conn->gatherer->parked);
}

/* At the end of each run of the receive context. */
static inline void isert_gather_post_fetches(struct isert_conn *conn)
{
	if (!conn->gatherer->has_fetches)
		return;
	conn->gatherer->has_fetches = false;
	isert_sq_run(conn);
}

void isert_gatherer_init(struct isert_gatherer *gatherer);
void isert_gather_start(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv);
void isert_gather_refuse(struct isert_conn *conn, struct isert_task *task, struct isert_recv *recv,
			 sense_reason_t reason);
void isert_gather_abandon(struct isert_conn *conn, struct isert_recv *recv);
bool isert_gather_data_out(struct isert_conn *conn, struct isert_recv *recv);
bool isert_gather_take_stray(struct isert_conn *conn, const struct isert_recv *recv);
void isert_gather_flush_cancelled(struct isert_conn *conn);
void isert_gather_sweep(struct isert_conn *conn, bool idle);

#endif /* ISERT_GATHER_H */
