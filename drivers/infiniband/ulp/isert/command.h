/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_COMMAND_H
#define ISERT_COMMAND_H

#include "task.h"

void isert_command_receive(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx);

#endif /* ISERT_COMMAND_H */
