/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CONTROL_H
#define ISERT_CONTROL_H

#include "task/task.h"

struct isert_control {
	bool greeted;			/* a message has arrived in the full-feature phase */
	bool refused;			/* it was a Hello, and our last PDU is on its way */
	bool ping_busy;
	u32 ping_ttt;
	struct isert_send hello;
	struct isert_send ping;
};

static inline bool isert_ping_is_busy(const struct isert_conn *conn)
{
	/* Pairs with isert_ping_sent(). */
	return smp_load_acquire(&conn->control->ping_busy);
}

int isert_control_start(struct isert_conn *conn);
void isert_hello_receive(struct isert_conn *conn, const struct isert_recv *recv);
bool isert_hello_forgo(struct isert_conn *conn);
void isert_nop_receive(struct isert_conn *conn, struct isert_task *task,
		       const struct isert_recv *recv);
void isert_ping_send(struct isert_conn *conn);

#endif /* ISERT_CONTROL_H */
