/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CONTROL_H
#define ISERT_CONTROL_H

#include "task.h"

void isert_hello_receive(struct isert_conn *conn, const struct isert_rx *rx);
void isert_nop_receive(struct isert_conn *conn, struct isert_task *task, const struct isert_rx *rx);
void isert_tmf_receive(struct isert_conn *conn, struct isert_task *task, const struct isert_rx *rx);
void isert_logout_receive(struct isert_conn *conn, struct isert_task *task,
			  const struct isert_rx *rx);

#endif /* ISERT_CONTROL_H */
