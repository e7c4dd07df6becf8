/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LUNS_H
#define ISERT_LUNS_H

#include <linux/hashtable.h>

#include "task/backstore.h"

/* A session's nexuses, by LUN. */
struct isert_luns {
	struct mutex lock;		/* guards changes. Only the receive context removes. */
	DECLARE_HASHTABLE(table, 4);
	u32 count;
	u32 prune_count;		/* at which the unmapped ones are next removed */
	struct isert_nexus *latest;	/* the receive context's */
};

void isert_luns_init(struct isert_luns *luns);
struct isert_nexus *isert_luns_get(struct isert_conn *conn, u64 lun, struct se_device *se_dev);
struct isert_nexus *isert_luns_switch(struct isert_conn *conn, struct se_cmd *se_cmd);
void isert_luns_destroy(struct isert_conn *conn);

static inline bool isert_nexus_is(const struct isert_nexus *nexus, u64 lun,
				  const struct se_device *se_dev)
{
	return nexus->lun == lun && isert_backstore_is(nexus->backstore, se_dev);
}

/* In the receive context, once the core has found the LUN: sets task->nexus, or fails. */
static inline bool isert_luns_attach(struct isert_conn *conn, struct isert_task *task)
{
	struct isert_nexus *nexus = conn->luns->latest;
	struct se_cmd *se_cmd = &task->se_cmd;

	if (likely(nexus && isert_nexus_is(nexus, se_cmd->orig_fe_lun, se_cmd->se_dev)))
		isert_nexus_get(nexus);
	else
		nexus = isert_luns_switch(conn, se_cmd);
	task->nexus = nexus;
	return nexus;
}

#endif /* ISERT_LUNS_H */
