/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RESPONSE_H
#define ISERT_RESPONSE_H

#include "task.h"

int isert_queue_data_in(struct iscsit_conn *lio, struct iscsit_cmd *cmd);
int isert_queue_status(struct iscsit_conn *lio, struct iscsit_cmd *cmd);
int isert_response_queue(struct iscsit_conn *lio, struct iscsit_cmd *cmd, int state);

void isert_reject(struct isert_conn *conn, struct isert_task *task, const struct iscsi_hdr *bhs,
		  u8 reason, const char *why);
void isert_reject_unexpected(struct isert_conn *conn, struct isert_task *task,
			     const struct iscsi_hdr *bhs, u8 reason, const char *why);

#endif /* ISERT_RESPONSE_H */
