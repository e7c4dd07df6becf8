// SPDX-License-Identifier: GPL-2.0
#include <pthread.h>
#include <sched.h>

#include "unit.h"

#include "wire/credit.h"

static void credits_match_a_plain_count_across_wrap_around(void **state)
{
	struct isert_credit credit = { .limit = 254, .taken = -1000, .refunded = -1000 };
	u32 i, used = 0, peak = 0;

	for (i = 0; i < ROUNDS; i++) {
		u32 count = random_in(1, 33);

		assert_int_equal(isert_credit_has(&credit, count), used + count <= 254);
		if (random_in(0, 1) && used + count <= 254) {
			isert_credit_take(&credit, count);
			used += count;
		} else if (count <= used) {
			isert_credit_refund(&credit, count);
			used -= count;
		}
		peak = MAX(peak, used);
		assert_int_equal(isert_credit_used(&credit), used);
		assert_int_equal(credit.peak, peak);
	}
	assert_int_equal(peak, 254);
}

/* A ring with no check of its own, like an adapter's. */
#define RING 16
static struct isert_credit ring_credit = { .limit = RING };
static u32 ring[RING];

static void *complete_in_order(void *unused)
{
	u32 i, entry;

	for (i = 1; i <= ROUNDS; i++) {
		while (!(entry = READ_ONCE(ring[i % RING])))
			sched_yield();
		if (entry != i)
			abort();
		WRITE_ONCE(ring[i % RING], 0);
		isert_credit_refund(&ring_credit, 1);
	}
	return NULL;
}

static void a_taker_never_overruns_a_concurrent_refunder(void **state)
{
	pthread_t refunder;
	u32 i;

	assert_int_equal(pthread_create(&refunder, NULL, complete_in_order, NULL), 0);
	for (i = 1; i <= ROUNDS; i++) {
		while (!isert_credit_has(&ring_credit, 1))
			sched_yield();
		isert_credit_take(&ring_credit, 1);
		assert_int_equal(READ_ONCE(ring[i % RING]), 0);
		WRITE_ONCE(ring[i % RING], i);
	}
	pthread_join(refunder, NULL);
	assert_int_equal(isert_credit_used(&ring_credit), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(credits_match_a_plain_count_across_wrap_around),
		cmocka_unit_test(a_taker_never_overruns_a_concurrent_refunder),
	};

	return cmocka_run_group_tests(tests, seed_random, NULL);
}
