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

static struct page *isert_bin_take_cached(struct isert_bin *bin, unsigned int order)
{
	struct page *chunk = bin->free[order];
	struct isert_pool *pool = bin->pool;

	lockdep_assert_held(&pool->lock);
	if (chunk) {
		bin->free[order] = isert_chunk_next(chunk);
		WRITE_ONCE(pool->cached_pages, pool->cached_pages - (1UL << order));
	}
	return chunk;
}

/* Returns NULL if no chunk of this size is free, and -EAGAIN if the budget has no room. */
static noinline struct page *isert_bin_alloc(struct isert_bin *bin, struct isert_claim *claim,
					     unsigned int order)
{
	gfp_t gfp = ISERT_GFP | __GFP_COMP | __GFP_ZERO;
	struct isert_pool *pool = bin->pool;
	struct page *chunk;

	if (isert_purse_is_pressed(&bin->purse) && !isert_claim_state(claim))
		return ERR_PTR(-EAGAIN);

	/* Smaller chunks will do, so a large one is not worth a stall. */
	if (order)
		gfp &= ~__GFP_DIRECT_RECLAIM;
	chunk = alloc_pages(gfp, order);
	if (!chunk) {
		/* Each try wakes kswapd, which would keep emptying the pool. */
		if (order)
			WRITE_ONCE(pool->alloc_order, order - 1);
		return NULL;
	}
	if (!isert_purse_charge(&bin->purse, claim, page_size(chunk))) {
		put_page(chunk);
		return ERR_PTR(-EAGAIN);
	}
	atomic_long_add(1L << order, &pool->owned_pages);
	return chunk;
}

static noinline void isert_bin_free(struct isert_bin *bin, struct page *chunk)
{
	size_t len = page_size(chunk);

	atomic_long_sub(compound_nr(chunk), &bin->pool->owned_pages);
	isert_chunk_link(chunk, NULL);
	put_page(chunk);
	isert_purse_refund(&bin->purse, len);
}

/* Returns NULL unless a chunk of just this size is at hand. */
struct page *isert_bin_get_cached(struct isert_bin *bin, unsigned int order)
{
	struct page *chunk;

	if (unlikely(order >= ISERT_POOL_ORDERS))
		return NULL;
	spin_lock(&bin->pool->lock);
	bin->used_orders |= BIT(order);
	chunk = isert_bin_take_cached(bin, order);
	spin_unlock(&bin->pool->lock);
	return chunk;
}

/**
 * isert_bin_get() - take one chunk
 * @bin: that of the command's nexus
 * @claim: the command's
 * @order: the size wanted; lowered if the chunk has to be smaller
 *
 * Context: may sleep.
 * Return: the chunk; -EAGAIN if the budget has no room for it, or -ENOMEM if the host has none.
 */
struct page *isert_bin_get(struct isert_bin *bin, struct isert_claim *claim, unsigned int *order)
{
	unsigned int next = min(*order, bin->pool->max_order);
	struct page *chunk;

	do {
		*order = next;
		chunk = isert_bin_get_cached(bin, next);
		if (unlikely(!chunk) && next <= READ_ONCE(bin->pool->alloc_order))
			chunk = isert_bin_alloc(bin, claim, next);
	} while (unlikely(!chunk) && next--);
	return chunk ?: ERR_PTR(-ENOMEM);
}

/* Takes back a chain of chunks. Without @recycle, no later command sees what they hold. */
void isert_bin_put(struct isert_bin *bin, struct page *chunks, bool recycle)
{
	struct isert_pool *pool = bin->pool;

	spin_lock(&pool->lock);
	/* Under the lock: either we see the pressure, or the squeeze sees the chunks. */
	if (unlikely(pool->stopped || isert_purse_is_pressed(&bin->purse)))
		recycle = false;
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
			isert_bin_free(bin, chunk);
			continue;
		}
		isert_chunk_link(chunk, bin->free[order]);
		bin->free[order] = chunk;
		WRITE_ONCE(pool->cached_pages, pool->cached_pages + (1UL << order));
	}
	spin_unlock(&pool->lock);
}

/* Frees cached chunks of the given @orders until the pool caches no more than @keep pages. */
static void isert_bin_evict(struct isert_bin *bin, unsigned long orders, unsigned long keep)
{
	unsigned int order;

	for_each_set_bit(order, &orders, ISERT_POOL_ORDERS)
		while (bin->free[order] && bin->pool->cached_pages > keep)
			isert_bin_free(bin, isert_bin_take_cached(bin, order));
}

/* Frees at least so many cached pages, if it has them. Returns how many are gone. */
static unsigned long isert_pool_evict(struct isert_pool *pool, unsigned long pages)
{
	struct isert_bin *bin;
	unsigned long before;

	spin_lock(&pool->lock);
	before = pool->cached_pages;
	list_for_each_entry(bin, &pool->bins, node)
		isert_bin_evict(bin, ~0UL, before - min(before, pages));
	pages = before - pool->cached_pages;
	spin_unlock(&pool->lock);
	return pages;
}

/* @bin starts zeroed. */
void isert_bin_open(struct isert_bin *bin, struct isert_pool *pool, struct isert_account *account,
		    struct work_struct *work)
{
	bin->pool = pool;
	isert_purse_open(&bin->purse, account, work);
	spin_lock(&pool->lock);
	list_add(&bin->node, &pool->bins);
	spin_unlock(&pool->lock);
}

/* Every chunk must be back. */
void isert_bin_close(struct isert_bin *bin)
{
	spin_lock(&bin->pool->lock);
	isert_bin_evict(bin, ~0UL, 0);
	list_del(&bin->node);
	spin_unlock(&bin->pool->lock);
	isert_purse_close(&bin->purse);
}

/* Frees the cached chunks that commands are waiting for. */
void isert_pool_squeeze(struct isert_pool *pool)
{
	struct isert_bin *bin;

	spin_lock(&pool->lock);
	list_for_each_entry(bin, &pool->bins, node)
		if (isert_purse_is_pressed(&bin->purse))
			isert_bin_evict(bin, ~0UL, 0);
	spin_unlock(&pool->lock);
}

/*
 * Frees the chunks of each size that nobody has asked for since the last call,
 * and lets the sizes that have failed be tried again.
 */
void isert_pool_trim(struct isert_pool *pool)
{
	struct isert_bin *bin;

	spin_lock(&pool->lock);
	list_for_each_entry(bin, &pool->bins, node) {
		isert_bin_evict(bin, ~bin->used_orders, 0);
		bin->used_orders = 0;
	}
	spin_unlock(&pool->lock);
	WRITE_ONCE(pool->alloc_order, pool->max_order);
}

/* The session has ended, though a backend may keep some of its commands for long. */
void isert_pool_stop(struct isert_pool *pool)
{
	spin_lock(&pool->lock);
	pool->stopped = true;
	spin_unlock(&pool->lock);
	isert_pool_evict(pool, ULONG_MAX);
}

static unsigned long isert_pool_count(struct shrinker *shrinker, struct shrink_control *sc)
{
	struct isert_pool *pool = shrinker_private(shrinker);

	return READ_ONCE(pool->cached_pages) ?: SHRINK_EMPTY;
}

static unsigned long isert_pool_scan(struct shrinker *shrinker, struct shrink_control *sc)
{
	return isert_pool_evict(shrinker_private(shrinker), sc->nr_to_scan) ?: SHRINK_STOP;
}

/* @pool starts zeroed. */
int isert_pool_init(struct isert_pool *pool, size_t max_chunk_len)
{
	spin_lock_init(&pool->lock);
	INIT_LIST_HEAD(&pool->bins);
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

/* It has no bin left. Also takes a pool that was never initialised. */
void isert_pool_destroy(struct isert_pool *pool)
{
	if (!pool->shrinker)
		return;
	shrinker_free(pool->shrinker);
}
