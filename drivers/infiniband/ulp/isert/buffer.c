// SPDX-License-Identifier: GPL-2.0
/*
 * Scatterlists for command data, made of the pool's chunks and perhaps led by
 * immediate data where it arrived. Every entry starts on a page, and all but the
 * last end on one.
 */
#include <linux/slab.h>

#include "buffer.h"
#include "pool.h"
#include "rq.h"

/* Chains enough chunks for @len bytes, the largest first. Returns how many, or 0. */
static u32 isert_buffer_gather(struct isert_buffer *buffer, struct isert_pool *pool, u32 len)
{
	unsigned int order = UINT_MAX;
	struct page *last = NULL;
	u32 count = 0;

	while (len) {
		/* Once a size has failed, it is not tried again for this command. */
		struct page *chunk = isert_pool_get(pool, min_t(u32, order, get_order(len)));

		if (!chunk)
			return 0;
		isert_chunk_link(chunk, NULL);
		if (last)
			isert_chunk_link(last, chunk);
		else
			buffer->chunks = chunk;
		last = chunk;
		order = compound_order(chunk);
		len -= min_t(u32, len, PAGE_SIZE << order);
		count++;
	}
	return count;
}

static void isert_buffer_append(struct isert_buffer *buffer, struct page *page, u32 len)
{
	struct scatterlist *sg = &buffer->sg[buffer->nents++];

	*sg = (struct scatterlist){};
	sg_set_page(sg, page, len, 0);
}

/**
 * isert_buffer_alloc() - give a command its memory
 * @buffer: an empty buffer; to be freed even if this fails
 * @pool: the connection's pool
 * @len: bytes wanted; not 0
 * @lent: NULL, or a command in an aligned receive buffer, whose data segment is to be the
 *	start of @buffer. That must be @len bytes, or a whole number of pages.
 * @single_pages: no entry may be longer than a page; not with @lent
 *
 * Return: 0 or -ENOMEM.
 */
int isert_buffer_alloc(struct isert_buffer *buffer, struct isert_pool *pool, u32 len,
		       const struct isert_rx *lent, bool single_pages)
{
	u32 lent_len = lent ? lent->pdu.data_len : 0;
	u32 entries = 0, part, i;
	struct page *chunk;

	buffer->sg = buffer->inline_sg;
	buffer->nents = 0;
	len -= lent_len;
	if (len) {
		entries = isert_buffer_gather(buffer, pool, len);
		if (!entries)
			return -ENOMEM;
	}

	if (single_pages)
		entries = DIV_ROUND_UP(len, PAGE_SIZE);
	else if (lent_len)
		entries += lent_len <= lent->sge[1].length ? 1 : ISERT_MAX_RECV_SGES;
	if (entries > ARRAY_SIZE(buffer->inline_sg)) {
		struct scatterlist *sg = kvmalloc_array(entries, sizeof(*sg), GFP_KERNEL);

		if (!sg)
			return -ENOMEM;
		buffer->sg = sg;
	}

	for (i = 1; lent_len; i++, lent_len -= part) {
		part = min(lent_len, lent->sge[i].length);
		isert_buffer_append(buffer, virt_to_page(lent->addr[i]), part);
	}
	for (chunk = buffer->chunks; chunk; chunk = isert_chunk_next(chunk)) {
		u32 left = min_t(u32, len, page_size(chunk));

		len -= left;
		for (i = 0; left; i++, left -= part) {
			part = single_pages ? min_t(u32, left, PAGE_SIZE) : left;
			isert_buffer_append(buffer, chunk + i, part);
		}
	}
	sg_mark_end(&buffer->sg[buffer->nents - 1]);
	return 0;
}

void isert_buffer_free(struct isert_buffer *buffer, struct isert_pool *pool)
{
	if (buffer->chunks)
		isert_pool_put(pool, buffer->chunks);
	if (unlikely(buffer->sg != buffer->inline_sg))
		kvfree(buffer->sg);
	buffer->chunks = NULL;
	buffer->sg = NULL;
}
