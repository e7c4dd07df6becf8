/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_POOL_H
#define ISERT_POOL_H

#include <linux/mm.h>
#include <linux/sizes.h>
#include <linux/spinlock.h>

#define ISERT_POOL_MAX_CHUNK	SZ_1M
#define ISERT_POOL_ORDERS	(const_ilog2(ISERT_POOL_MAX_CHUNK) - PAGE_SHIFT + 1)

struct isert_pool {
	spinlock_t lock;	/* guards the lists and counts */
	struct page *free[ISERT_POOL_ORDERS];
	unsigned long used_orders;
	unsigned long cached_pages;
	atomic_long_t owned_pages;	/* cached or in use */
	unsigned int max_order;
	unsigned int alloc_order;	/* larger chunks are not to be had for now */
	struct shrinker *shrinker;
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
void isert_pool_destroy(struct isert_pool *pool);
struct page *isert_pool_get_cached(struct isert_pool *pool, unsigned int order);
struct page *isert_pool_get(struct isert_pool *pool, unsigned int *order);
void isert_pool_put(struct isert_pool *pool, struct page *chunks, bool recycle);
void isert_pool_trim(struct isert_pool *pool);

#endif /* ISERT_POOL_H */
