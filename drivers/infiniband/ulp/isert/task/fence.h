/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_FENCE_H
#define ISERT_FENCE_H

#include "task/nexus.h"

/* A write this much older than another never lands after it. */
#define ISERT_FENCE_PROMISE	(2 * HZ)
#define ISERT_OVERDUE_AGE	HZ

/* One backstore's overdue writes. */
struct isert_fence {
	struct isert_task_set *set;
	struct mutex lock;		/* taken outside the set's */
	struct rb_root_cached published;
	/* Each write reads these without the lock. */
	bool has_published;
	unsigned long scan_expiry;	/* in jiffies */
	int scan_closings;		/* isert_closings, as the scan began */
};

/* Whether a write can start without asking isert_fence_holds(). */
static inline bool isert_fence_is_clear(struct isert_fence *fence)
{
	/* Both pair with isert_fence_scan(). */
	unsigned long expiry = smp_load_acquire(&fence->scan_expiry);
	int closings = smp_load_acquire(&fence->scan_closings); /* as above */

	return time_in_range_open(jiffies, expiry - HZ, expiry) &&
	       closings == atomic_read(&isert_closings) && !READ_ONCE(fence->has_published);
}

void isert_fence_init(struct isert_fence *fence, struct isert_task_set *set);
bool isert_fence_admit_late(struct isert_fence *fence, struct isert_task *task);
bool isert_fence_holds(struct isert_fence *fence, struct isert_task *task);
void isert_fence_withdraw(struct isert_fence *fence, struct isert_task *task);

#endif /* ISERT_FENCE_H */
