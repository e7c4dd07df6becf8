/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TMR_H
#define ISERT_TMR_H

#include "task/task.h"

/* One backstore's task-management requests for the target core. The core has the first. */
struct isert_tmr_queue {
	spinlock_t lock;		/* guards @requests */
	struct list_head requests;
};

static inline bool isert_tmr_is_pending(const struct isert_task *task)
{
	/* Pairs with isert_tmr_done(). */
	return smp_load_acquire(&task->in_core);
}

void isert_tmr_queue_init(struct isert_tmr_queue *queue);
void isert_tmr_submit(struct isert_tmr_queue *queue, struct isert_task *task);
void isert_tmr_done(struct isert_tmr_queue *queue, struct isert_task *task);

#endif /* ISERT_TMR_H */
