/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_WATCHDOG_H
#define ISERT_WATCHDOG_H

#include "base/conn.h"

/* When a queue was last seen to complete something. */
struct isert_progress {
	unsigned long time;
	u32 refunded;
	bool pending;
};

/* Its work item's own. Times are in jiffies. */
struct isert_watchdog {
	unsigned long start_time;
	unsigned long open_time;	/* when a logout was last seen not to have been answered */
	unsigned long trim_time;
	unsigned long ping_time;
	bool ping_unanswered;
	u32 arrivals_at_ping;
	struct isert_progress sends;
	struct isert_progress reads;
};

void isert_watchdog_init(struct isert_conn *conn);

#endif /* ISERT_WATCHDOG_H */
