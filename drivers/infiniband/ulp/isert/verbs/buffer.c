// SPDX-License-Identifier: GPL-2.0
/*
 * Scatterlists for command data, made of the pool's chunks and perhaps led by
 * immediate data where it arrived. Every entry starts on a page, and all but the
 * last end on one.
 */
#include "verbs/buffer.h"

static void isert_buffer_start(struct isert_buffer *buffer)
{
	buffer->sg = buffer->inline_sg;
	buffer->nents = 0;
}

/* The list's capacity is the least power of two that holds it, and never less than inline. */
static noinline int isert_buffer_grow(struct isert_buffer *buffer)
{
	struct scatterlist *sg = kvmalloc_array(2 * buffer->nents, sizeof(*sg), ISERT_GFP);

	if (!sg)
		return -ENOMEM;
	memcpy(sg, buffer->sg, buffer->nents * sizeof(*sg));
	if (buffer->sg != buffer->inline_sg)
		kvfree(buffer->sg);
	buffer->sg = sg;
	return 0;
}

static inline int isert_buffer_append(struct isert_buffer *buffer, struct page *page, u32 len,
				      bool last)
{
	u32 nents = buffer->nents;
	struct scatterlist *sg;

	if (unlikely(nents >= ARRAY_SIZE(buffer->inline_sg)) && is_power_of_2(nents) &&
	    isert_buffer_grow(buffer))
		return -ENOMEM;

	sg = &buffer->sg[nents];
	*sg = (struct scatterlist){};
	sg_set_page(sg, page, len, 0);
	if (last)
		sg_mark_end(sg);
	buffer->nents = nents + 1;
	return 0;
}

/* Ends the list with @len bytes from the pool, in entries of at most @max_entry_len. */
static int isert_buffer_fill(struct isert_buffer *buffer, struct isert_source from, u32 len,
			     u32 max_entry_len)
{
	unsigned int order = UINT_MAX;

	do {
		struct page *page;
		u32 left, part;

		/* Once a size has failed, it is not tried again for this command. */
		order = min_t(u32, order, get_order(len));
		page = isert_bin_get(from.bin, from.claim, &order);
		if (IS_ERR(page))
			return PTR_ERR(page);
		isert_chunk_link(page, buffer->chunks);
		buffer->chunks = page;

		left = min_t(u32, len, PAGE_SIZE << order);
		do {
			part = min(left, max_entry_len);
			len -= part;
			left -= part;
			if (isert_buffer_append(buffer, page++, part, !len))
				return -ENOMEM;
		} while (left);
	} while (len);
	return 0;
}

/* The same in as few entries as memory allows. Most often the pool has a chunk for all of it. */
static inline int isert_buffer_finish(struct isert_buffer *buffer, struct isert_source from,
				      u32 len)
{
	struct page *chunk = isert_bin_get_cached(from.bin, get_order(len));

	if (unlikely(!chunk))
		return isert_buffer_fill(buffer, from, len, U32_MAX);
	isert_chunk_link(chunk, NULL);
	buffer->chunks = chunk;
	return isert_buffer_append(buffer, chunk, len, true);
}

/* In as few entries as memory allows. */
int isert_buffer_alloc(struct isert_buffer *buffer, struct isert_source from, u32 len)
{
	isert_buffer_start(buffer);
	return isert_buffer_finish(buffer, from, len);
}

/* In entries of one page. */
int isert_buffer_alloc_pages(struct isert_buffer *buffer, struct isert_source from, u32 len)
{
	isert_buffer_start(buffer);
	return isert_buffer_fill(buffer, from, len, PAGE_SIZE);
}

/* isert_buffer_alloc_after() for more than one entry. */
int isert_buffer_join(struct isert_buffer *buffer, struct isert_source from, u32 len,
		      const struct isert_recv *recv)
{
	u32 left = recv->pdu.data_len, i = 1;

	isert_buffer_start(buffer);
	do {
		u32 part = min(left, recv->sge[i].length);

		len -= part;
		left -= part;
		if (isert_buffer_append(buffer, virt_to_page(recv->addr[i++]), part, !len))
			return -ENOMEM;
	} while (left);
	return len ? isert_buffer_finish(buffer, from, len) : 0;
}
