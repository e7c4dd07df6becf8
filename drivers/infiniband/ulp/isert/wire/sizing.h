/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SIZING_H
#define ISERT_SIZING_H

#include <linux/sizes.h>
#include <linux/types.h>

/* Holds LIO's deepest window, with room for unsolicited data. */
#define ISERT_MAX_RQ		767
#define ISERT_DEFAULT_SQ	255
#define ISERT_MIN_QUEUE		16

/* Receive buffers for what the window does not bound: immediate PDUs and ping replies. */
#define ISERT_SPARE_RECVS	8

/* Bounds the memory that a peer can ask for. Holds any READ(10) of 512-byte blocks. */
#define ISERT_MAX_COMMAND_LEN	SZ_32M

#define ISERT_MAX_SEGMENT_LEN	SZ_256K
/* The largest piece of a receive buffer, and so the largest allocation that we depend on. */
#define ISERT_RECV_CHUNK_LEN	SZ_64K
#define ISERT_MAX_RECV_SGES	(ISERT_MAX_SEGMENT_LEN / ISERT_RECV_CHUNK_LEN + 2)

/* Entries in each queue. One of each is kept for ib_drain_qp(). Each has a CQ of its size. */
struct isert_queue_sizes {
	u32 sq;
	u32 rq;
};

/* How a receive buffer is scattered. */
struct isert_recv_layout {
	/* The first entry holds just the header, so that the data starts on a page. */
	bool aligned;
	u32 count;
	u32 len[ISERT_MAX_RECV_SGES];
};

bool isert_size_queues(struct isert_queue_sizes *sizes, u32 wanted_sq, u32 max_wr);
bool isert_shrink_queues(struct isert_queue_sizes *sizes);
u32 isert_piece_wrs(u32 sq);

u32 isert_max_segment_len(u32 sges, u32 chunk_len);
void isert_lay_out_recv(struct isert_recv_layout *layout, u32 segment_len, u32 sges, u32 chunk_len);

u32 isert_pdus_per_command(bool initial_r2t, u32 first_burst, u32 segment_len);
u32 isert_max_first_burst(u32 rq, u32 depth, u32 segment_len);
u32 isert_window(u32 rq, u32 depth, u32 pdus_per_command);
u32 isert_task_count(u32 window);

#endif /* ISERT_SIZING_H */
