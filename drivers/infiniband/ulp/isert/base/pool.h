/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_POOL_H
#define ISERT_POOL_H

#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#include "base/budget.h"

#define ISERT_POOL_MAX_CHUNK	SZ_1M
#define ISERT_POOL_ORDERS	(const_ilog2(ISERT_POOL_MAX_CHUNK) - PAGE_SHIFT + 1)

struct isert_pool {
	spinlock_t lock;	/* guards the bins and counts */
	struct list_head bins;
	unsigned long cached_pages;
	atomic_long_t owned_pages;	/* cached or in use */
	unsigned int max_order;
	unsigned int alloc_order;	/* larger chunks are not to be had for now */
	bool stopped;			/* nothing more is cached */
	struct shrinker *shrinker;
};

/* A pool's chunks for one backstore, to which they are charged while they are cached too. */
struct isert_bin {
	struct isert_pool *pool;
	struct page *free[ISERT_POOL_ORDERS];
	unsigned long used_orders;
	struct list_head node;
	struct isert_purse purse;
};

/* A chunk is a compound page, or a single one. Its holder may chain it to others. */
static inline struct page *isert_chunk_next(struct page *chunk)
{
	return (struct page *)page_private(chunk);
}

static inline void isert_chunk_link(struct page *chunk, struct page *next)
{
	set_page_private(chunk, (unsigned long)next);
}

int isert_pool_init(struct isert_pool *pool, size_t max_chunk_len);
void isert_pool_trim(struct isert_pool *pool);
void isert_pool_squeeze(struct isert_pool *pool);
void isert_pool_stop(struct isert_pool *pool);
void isert_pool_destroy(struct isert_pool *pool);

void isert_bin_open(struct isert_bin *bin, struct isert_pool *pool, struct isert_account *account,
		    struct work_struct *work);
void isert_bin_close(struct isert_bin *bin);
struct page *isert_bin_get_cached(struct isert_bin *bin, unsigned int order);
struct page *isert_bin_get(struct isert_bin *bin, struct isert_claim *claim, unsigned int *order);
void isert_bin_put(struct isert_bin *bin, struct page *chunks, bool recycle);

#endif /* ISERT_POOL_H */
