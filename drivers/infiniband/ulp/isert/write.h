/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_WRITE_H
#define ISERT_WRITE_H

#include "task.h"

void isert_write_start(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx);
void isert_write_abandon(struct isert_conn *conn, struct isert_rx *rx);
void isert_write_refuse(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx,
			sense_reason_t reason);
void isert_write_flush_refusals(struct isert_conn *conn);
bool isert_write_data_out(struct isert_conn *conn, struct isert_rx *rx);
void isert_write_sweep(struct isert_conn *conn, bool idle);
void isert_write_cancel_all(struct isert_conn *conn);

#endif /* ISERT_WRITE_H */
