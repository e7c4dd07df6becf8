/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TMF_H
#define ISERT_TMF_H

#include "task/task.h"

struct isert_functions {
	struct list_head waiting;	/* for their commands; the receive context's own */
	atomic_t immediate;		/* those that hold a task but no slot of the window */
};

static inline bool isert_tmf_is_waiting(const struct isert_conn *conn)
{
	return !list_empty(&conn->functions->waiting);
}

void isert_functions_init(struct isert_functions *functions);
void isert_tmf_receive(struct isert_conn *conn, struct isert_task *task,
		       const struct isert_recv *recv);
void isert_tmf_sweep(struct isert_conn *conn);
void isert_tmf_abandon_all(struct isert_conn *conn);

#endif /* ISERT_TMF_H */
