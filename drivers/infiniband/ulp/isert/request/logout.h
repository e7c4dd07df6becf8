/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LOGOUT_H
#define ISERT_LOGOUT_H

#include "task/task.h"

/* The receive context's own. */
struct isert_logout {
	bool accepted;			/* no further request is taken */
	bool answered;			/* set by the poller */
	struct isert_task *waiting;	/* for commands inside a backend */
};

void isert_logout_receive(struct isert_conn *conn, struct isert_task *task,
			  const struct isert_recv *recv);
void isert_logout_sweep(struct isert_conn *conn);
void isert_logout_abandon(struct isert_conn *conn);

#endif /* ISERT_LOGOUT_H */
