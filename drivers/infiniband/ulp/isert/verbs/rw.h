/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RW_H
#define ISERT_RW_H

#include <rdma/rw.h>

#include "base/cursor.h"

struct isert_conn;

/* A piece is as much of a transfer as is mapped and posted at once. It may cover this much. */
struct isert_piece_limits {
	u32 len;
	u32 write_entries;
	u32 read_entries;
};

/* One command's transfer. DMA_TO_DEVICE is an RDMA Write, DMA_FROM_DEVICE an RDMA Read. */
struct isert_rw {
	struct isert_cursor next;	/* the first byte not yet moved */
	u32 left;
	enum dma_data_direction dir;
	u64 remote_addr;
	u32 rkey;

	/* The piece that is mapped, and the lengths that its end entries were trimmed from. */
	u32 len;
	u32 nents;
	u32 first_len;
	u32 last_len;
	struct scatterlist *last;	/* NULL if nothing was trimmed */
	struct rdma_rw_ctx ctx;
};

void isert_rw_set_limits(struct isert_conn *conn, struct isert_piece_limits *limits, u32 wrs,
			 bool single_reads);
int isert_rw_map(struct isert_conn *conn, struct isert_rw *rw,
		 const struct isert_piece_limits *limits);
void isert_rw_unmap(struct isert_conn *conn, struct isert_rw *rw);

#endif /* ISERT_RW_H */
