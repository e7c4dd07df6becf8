/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_STALL_H
#define ISERT_STALL_H

#include "task/nexus.h"

/* Its work item's own. */
struct isert_stall_watch {
	struct isert_task_set *set;
	const char *name;		/* the backstore's */
	struct delayed_work work;
	bool stalled;			/* the log says so */
	u64 since_ns;			/* by local_clock() */
	u64 lun;
	char target_name[ISERT_NAME_LEN];
};

bool isert_task_is_stalled(const struct isert_task *task);
void isert_stall_watch_start(struct isert_stall_watch *watch, struct isert_task_set *set,
			     const char *name);
void isert_stall_watch_stop(struct isert_stall_watch *watch);

#endif /* ISERT_STALL_H */
