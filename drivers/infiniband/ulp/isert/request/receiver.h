/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RECEIVER_H
#define ISERT_RECEIVER_H

#include "request/command.h"

struct isert_receiver {
	struct mutex lock;		/* whoever holds it is the receive context */
	u64 task_waits;
	u8 long_cdb[ISERT_MAX_CDB_LEN];
};

void isert_receiver_init(struct isert_conn *conn);
void isert_receiver_stop(struct isert_conn *conn);

#endif /* ISERT_RECEIVER_H */
