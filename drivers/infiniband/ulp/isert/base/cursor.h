/* SPDX-License-Identifier: GPL-2.0 */
/* A position in a scatterlist. Both we and LIO build lists from low memory only. */
#ifndef ISERT_CURSOR_H
#define ISERT_CURSOR_H

#include <linux/minmax.h>
#include <linux/scatterlist.h>

struct isert_cursor {
	struct scatterlist *sg;
	u32 offset;
};

static inline void isert_cursor_skip(struct isert_cursor *cursor, u32 len)
{
	cursor->offset += len;
	while (cursor->sg && cursor->offset >= cursor->sg->length) {
		cursor->offset -= cursor->sg->length;
		cursor->sg = sg_next(cursor->sg);
	}
}

/* Steps over up to *@len contiguous bytes. Returns their address, and their number in *@len. */
static inline void *isert_cursor_next(struct isert_cursor *cursor, u32 *len)
{
	void *addr = sg_virt(cursor->sg) + cursor->offset;

	*len = min(*len, cursor->sg->length - cursor->offset);
	isert_cursor_skip(cursor, *len);
	return addr;
}

#endif /* ISERT_CURSOR_H */
