/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LOGOUT_H
#define ISERT_LOGOUT_H

#include "task/task.h"

/* The receive context's own, unless a field says otherwise. */
struct isert_logout {
	bool accepted;			/* no further request is taken */
	bool answered;			/* set by the poller */
	struct isert_task *waiting;	/* for commands inside a backend */

	/* isert_logout_demand() sets these. */
	u16 grace;			/* seconds that the initiator has; 0 if no demand */
	unsigned long deadline;		/* in jiffies */

	bool requested;			/* an Asynchronous Message has told the initiator */
	struct isert_send request;
};

/* Returns 0, or the seconds that the administrator has given the initiator to log out. */
static inline u16 isert_logout_grace(const struct isert_conn *conn)
{
	/* Pairs with isert_logout_demand(). */
	return smp_load_acquire(&conn->logout->grace);
}

int isert_logout_start(struct isert_conn *conn);
void isert_logout_demand(struct isert_conn *conn, u16 seconds);
void isert_logout_request(struct isert_conn *conn);
void isert_logout_receive(struct isert_conn *conn, struct isert_task *task,
			  const struct isert_recv *recv);
void isert_logout_sweep(struct isert_conn *conn);
void isert_logout_abandon(struct isert_conn *conn);

#endif /* ISERT_LOGOUT_H */
