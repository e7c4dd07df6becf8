/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_COMMAND_H
#define ISERT_COMMAND_H

#include "task/task.h"

#define ISERT_MAX_CDB_LEN	(ISCSI_CDB_SIZE + ISERT_MAX_AHS_LEN)

void isert_command_receive(struct isert_conn *conn, struct isert_task *task,
			   struct isert_recv *recv, u8 *long_cdb);

#endif /* ISERT_COMMAND_H */
