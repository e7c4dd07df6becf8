/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_BACKSTORE_H
#define ISERT_BACKSTORE_H

#include <linux/kref.h>

#include "task/gate.h"
#include "task/stall.h"
#include "task/tmr.h"

/* What all iSER sessions share for one of LIO's devices. Each of their nexuses holds it. */
struct isert_backstore {
	/* Only compared: the device may be gone, and another in its place. */
	const struct se_device *se_dev;
	u64 creation_time;

	char name[ISERT_NAME_LEN];	/* like iblock/disk0 */
	struct kref ref;
	struct list_head node;
	struct workqueue_struct *wq;
	struct isert_crew crews[ISERT_LANE_KINDS];
	struct isert_account account;
	struct isert_gate gate;
	struct isert_tmr_queue tmrs;
	struct isert_stall_watch stall_watch;
};

static inline bool isert_backstore_is(const struct isert_backstore *backstore,
				      const struct se_device *se_dev)
{
	return backstore->se_dev == se_dev && backstore->creation_time == se_dev->creation_time;
}

struct isert_backstore *isert_backstore_get(const struct se_device *se_dev);
void isert_backstore_put(struct isert_backstore *backstore);

#endif /* ISERT_BACKSTORE_H */
