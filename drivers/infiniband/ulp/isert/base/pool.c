// SPDX-License-Identifier: GPL-2.0
/*
 * Recycled, physically contiguous memory for command data.
 *
 * Each connection has a pool of its own, and chunks are zeroed as they enter it.
 * So when a backend returns GOOD without filling a buffer, the initiator sees
 * only zeroes or its own session's data. Process context only.
 */
#include <compat.h>

#include "base/pool.h"

#define ISERT_POOL_MAX_CACHED_PAGES	(SZ_32M >> PAGE_SHIFT)

static struct page *isert_pool_take_cached(struct isert_pool *pool, unsigned int order)
{
	struct page *chunk = pool->free[order];

	lockdep_assert_held(&pool->lock);
	if (chunk) {
		pool->free[order] = isert_chunk_next(chunk);
		WRITE_ONCE(pool->cached_pages, pool->cached_pages - (1UL << order));
	}
	return chunk;
}

static noinline struct page *isert_pool_alloc(struct isert_pool *pool, unsigned int order)
{
	gfp_t gfp = GFP_KERNEL | __GFP_COMP | __GFP_ZERO | __GFP_NOWARN;
	struct page *chunk;

	/* Smaller chunks will do, so a large one is not worth a stall. */
	if (order)
		gfp &= ~__GFP_DIRECT_RECLAIM;
	chunk = alloc_pages(gfp, order);
	if (chunk)
		atomic_long_add(1L << order, &pool->owned_pages);
	else if (order)
		/* Each try wakes kswapd, which would keep emptying the pool. */
		WRITE_ONCE(pool->alloc_order, order - 1);
	return chunk;
}

static void isert_pool_free(struct isert_pool *pool, struct page *chunk)
{
	atomic_long_sub(compound_nr(chunk), &pool->owned_pages);
	isert_chunk_link(chunk, NULL);
	put_page(chunk);
}

/* Returns NULL unless a chunk of just this size is at hand. */
struct page *isert_pool_get_cached(struct isert_pool *pool, unsigned int order)
{
	struct page *chunk;

	if (unlikely(order > pool->max_order))
		return NULL;
	spin_lock(&pool->lock);
	pool->used_orders |= BIT(order);
	chunk = isert_pool_take_cached(pool, order);
	spin_unlock(&pool->lock);
	return chunk;
}

/* Returns one chunk, and lowers *@order if it has to be smaller. May sleep. */
struct page *isert_pool_get(struct isert_pool *pool, unsigned int *order)
{
	unsigned int next = min(*order, pool->max_order);
	struct page *chunk;

	do {
		*order = next;
		chunk = isert_pool_get_cached(pool, next);
		if (unlikely(!chunk) && next <= READ_ONCE(pool->alloc_order))
			chunk = isert_pool_alloc(pool, next);
	} while (unlikely(!chunk) && next--);
	return chunk;
}

/* Takes back a chain of chunks. Without @recycle, no later command sees what they hold. */
void isert_pool_put(struct isert_pool *pool, struct page *chunks, bool recycle)
{
	spin_lock(&pool->lock);
	while (chunks) {
		struct page *chunk = chunks;
		unsigned int order = compound_order(chunk);

		chunks = isert_chunk_next(chunk);
		/*
		 * siw reports a Send complete while TCP still holds the pages of
		 * the Write before it. They must not change under it.
		 */
		if (!recycle || page_ref_count(chunk) != 1 ||
		    pool->cached_pages + (1UL << order) > ISERT_POOL_MAX_CACHED_PAGES) {
			isert_pool_free(pool, chunk);
			continue;
		}
		isert_chunk_link(chunk, pool->free[order]);
		pool->free[order] = chunk;
		WRITE_ONCE(pool->cached_pages, pool->cached_pages + (1UL << order));
	}
	spin_unlock(&pool->lock);
}

/* Frees cached chunks of the given @orders until @pages are gone. Returns how many are. */
static unsigned long isert_pool_evict(struct isert_pool *pool, unsigned long orders,
				      unsigned long pages)
{
	unsigned long freed = 0;
	unsigned int order;

	for_each_set_bit(order, &orders, ISERT_POOL_ORDERS) {
		while (freed < pages) {
			struct page *chunk;

			spin_lock(&pool->lock);
			chunk = isert_pool_take_cached(pool, order);
			spin_unlock(&pool->lock);
			if (!chunk)
				break;
			isert_pool_free(pool, chunk);
			freed += 1UL << order;
		}
	}
	return freed;
}

/*
 * Frees the chunks of each size that nobody has asked for since the last call,
 * and lets the sizes that have failed be tried again.
 */
void isert_pool_trim(struct isert_pool *pool)
{
	unsigned long idle_orders;

	spin_lock(&pool->lock);
	idle_orders = ~pool->used_orders;
	pool->used_orders = 0;
	spin_unlock(&pool->lock);
	isert_pool_evict(pool, idle_orders, ULONG_MAX);
	WRITE_ONCE(pool->alloc_order, pool->max_order);
}

static unsigned long isert_pool_count(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct isert_pool *pool = shrinker_private(shrinker);

	return READ_ONCE(pool->cached_pages) ?: SHRINK_EMPTY;
}

static unsigned long isert_pool_scan(struct shrinker *shrinker, struct shrink_control *sc)
{
	return isert_pool_evict(shrinker_private(shrinker), ~0UL, sc->nr_to_scan) ?: SHRINK_STOP;
}

/* @pool starts zeroed. */
int isert_pool_init(struct isert_pool *pool, size_t max_chunk_len)
{
	spin_lock_init(&pool->lock);
	pool->max_order = ilog2(clamp_t(size_t, max_chunk_len, PAGE_SIZE, ISERT_POOL_MAX_CHUNK)) -
			  PAGE_SHIFT;
	pool->alloc_order = pool->max_order;

	pool->shrinker = shrinker_alloc(0, "isert-pool");
	if (!pool->shrinker)
		return -ENOMEM;
	pool->shrinker->count_objects = isert_pool_count;
	pool->shrinker->scan_objects = isert_pool_scan;
	/* Refilling costs no I/O. */
	pool->shrinker->seeks = 0;
	shrinker_private(pool->shrinker) = pool;
	shrinker_register(pool->shrinker);
	return 0;
}

/* Every chunk must be back. Also takes a pool that was never initialised. */
void isert_pool_destroy(struct isert_pool *pool)
{
	if (!pool->shrinker)
		return;
	shrinker_free(pool->shrinker);
	isert_pool_evict(pool, ~0UL, ULONG_MAX);
	WARN_ON_ONCE(atomic_long_read(&pool->owned_pages));
}
