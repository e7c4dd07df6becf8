/* SPDX-License-Identifier: GPL-2.0 */
#ifndef UNIT_H
#define UNIT_H

#include <linux/kernel.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define ROUNDS 100000

/* A group's set-up. The Makefile passes SEED, and prints it. */
static inline int seed_random(void **state)
{
	srandom(atoi(getenv("SEED") ?: "1"));
	return 0;
}

static inline u32 random_in(u32 low, u32 high)
{
	return low + ((u64)random() << 31 | random()) % ((u64)high - low + 1);
}

#define assert_fault(fault, words) assert_non_null(strstr((fault) ?: "", words))

#endif
