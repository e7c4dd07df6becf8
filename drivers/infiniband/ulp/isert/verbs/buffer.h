/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_BUFFER_H
#define ISERT_BUFFER_H

#include <linux/scatterlist.h>
#include <linux/slab.h>

#include "base/pool.h"
#include "verbs/rq.h"

/* Memory for one command's data. Empty when @sg is NULL. */
struct isert_buffer {
	struct scatterlist *sg;
	u32 nents;
	struct page *chunks;
	struct scatterlist inline_sg[2];
};

/* Where a command's chunks come from. */
struct isert_source {
	struct isert_bin *bin;
	struct isert_claim *claim;
};

/* The most that the chunks for @len bytes can add up to. */
static inline u32 isert_buffer_cost(u32 len)
{
	u32 tail = len % ISERT_POOL_MAX_CHUNK;

	return len - tail + (tail ? PAGE_SIZE << get_order(tail) : 0);
}

/* @len is not 0. They fail like isert_bin_get(), and the buffer must be freed even then. */
int isert_buffer_alloc(struct isert_buffer *buffer, struct isert_source from, u32 len);
int isert_buffer_join(struct isert_buffer *buffer, struct isert_source from, u32 len,
		      const struct isert_recv *recv);
int isert_buffer_alloc_pages(struct isert_buffer *buffer, struct isert_source from, u32 len);

/*
 * Starting with the data segment of @recv, where it is. That must begin on a page,
 * and be all of @len or a whole number of pages.
 */
static inline int isert_buffer_alloc_after(struct isert_buffer *buffer, struct isert_source from,
					   u32 len, const struct isert_recv *recv)
{
	if (len != recv->pdu.data_len || len > recv->sge[1].length)
		return isert_buffer_join(buffer, from, len, recv);

	buffer->sg = buffer->inline_sg;
	buffer->nents = 1;
	sg_set_buf(buffer->sg, recv->addr[1], len);
	sg_mark_end(buffer->sg);
	return 0;
}

static inline void isert_buffer_free(struct isert_buffer *buffer, struct isert_bin *bin,
				     bool recycle)
{
	if (!buffer->sg)
		return;
	if (buffer->chunks)
		isert_bin_put(bin, buffer->chunks, recycle);
	if (unlikely(buffer->sg != buffer->inline_sg))
		kvfree(buffer->sg);
	buffer->chunks = NULL;
	buffer->sg = NULL;
}

#endif /* ISERT_BUFFER_H */
