/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_BUFFER_H
#define ISERT_BUFFER_H

#include <linux/scatterlist.h>

struct isert_pool;
struct isert_rx;

/* Memory for one command's data. Empty when @sg is NULL. */
struct isert_buffer {
	struct scatterlist *sg;
	u32 nents;
	struct page *chunks;
	struct scatterlist inline_sg[2];
};

int isert_buffer_alloc(struct isert_buffer *buffer, struct isert_pool *pool, u32 len,
		       const struct isert_rx *lent, bool single_pages);
void isert_buffer_free(struct isert_buffer *buffer, struct isert_pool *pool);

#endif /* ISERT_BUFFER_H */
