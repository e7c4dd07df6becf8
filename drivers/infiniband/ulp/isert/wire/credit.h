/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Room in a queue. One context takes and one refunds, and each writes only its
 * own counter, so neither needs a lock. Pure logic: also tested in userspace.
 */
#ifndef ISERT_CREDIT_H
#define ISERT_CREDIT_H

#include <linux/atomic.h>
#include <linux/types.h>

struct isert_credit {
	u32 limit;
	u32 taken;	/* both counters wrap */
	u32 refunded;
	u32 peak;
};

static inline u32 isert_credit_used(const struct isert_credit *credit)
{
	/* Pairs with isert_credit_refund(): what was released before it is seen as free. */
	u32 refunded = smp_load_acquire(&credit->refunded);

	return READ_ONCE(credit->taken) - refunded;
}

static inline bool isert_credit_has(const struct isert_credit *credit, u32 count)
{
	return isert_credit_used(credit) + count <= credit->limit;
}

/* Only after isert_credit_has(), for at most as many. */
static inline void isert_credit_take(struct isert_credit *credit, u32 count)
{
	u32 used = isert_credit_used(credit) + count;

	WRITE_ONCE(credit->taken, credit->taken + count);
	if (used > credit->peak)
		WRITE_ONCE(credit->peak, used);
}

static inline void isert_credit_refund(struct isert_credit *credit, u32 count)
{
	/* Pairs with isert_credit_used(). */
	smp_store_release(&credit->refunded, credit->refunded + count);
}

#endif /* ISERT_CREDIT_H */
