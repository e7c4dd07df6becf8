// SPDX-License-Identifier: GPL-2.0
/*
 * The queue arithmetic that Documentation/design.rst explains. Pure logic: also
 * built and tested in userspace.
 */
#include <linux/kernel.h>

#include "wire/pdu.h"
#include "wire/sizing.h"

/* Halves the larger queue. Returns false if both are as small as they can be. */
bool isert_shrink_queues(struct isert_queue_sizes *sizes)
{
	u32 *larger = sizes->sq > sizes->rq ? &sizes->sq : &sizes->rq;

	if (*larger <= ISERT_MIN_QUEUE)
		return false;
	*larger = max_t(u32, *larger / 2, ISERT_MIN_QUEUE);
	return true;
}

/* Returns false if the device is too small to use. */
bool isert_size_queues(struct isert_queue_sizes *sizes, u32 wanted_sq, u32 max_wr)
{
	if (max_wr < ISERT_MIN_QUEUE)
		return false;

	sizes->sq = clamp_t(u32, wanted_sq, ISERT_MIN_QUEUE, max_wr);
	sizes->rq = min_t(u32, ISERT_MAX_RQ, max_wr);
	return true;
}

/* The most work requests for one piece of a transfer. A piece in an MR takes three. */
u32 isert_piece_wrs(u32 sq)
{
	return clamp_t(u32, sq / 4, 3, 32);
}

static bool isert_can_align(u32 segment_len, u32 sges, u32 chunk_len)
{
	/* One entry for the header, and one for the data that an AHS pushes out. */
	return DIV_ROUND_UP(segment_len, chunk_len) + 2 <= sges;
}

/* The longest data segment that @sges entries of up to @chunk_len bytes can receive. */
u32 isert_max_segment_len(u32 sges, u32 chunk_len)
{
	if (isert_can_align(ISERT_MAX_SEGMENT_LEN, sges, chunk_len))
		return ISERT_MAX_SEGMENT_LEN;
	return min_t(u32, sges * chunk_len - SZ_512, ISERT_MAX_SEGMENT_LEN);
}

/* @segment_len is at most isert_max_segment_len(), and @sges at most ISERT_MAX_RECV_SGES. */
void isert_lay_out_recv(struct isert_recv_layout *layout, u32 segment_len, u32 sges, u32 chunk_len)
{
	u32 left = ALIGN(segment_len, ISCSI_PAD_LEN);

	layout->count = 0;
	layout->aligned = isert_can_align(segment_len, sges, chunk_len);
	if (layout->aligned)
		layout->len[layout->count++] = ISERT_HDR_LEN;
	else
		left += ISERT_HDR_LEN + ISERT_MAX_AHS_LEN;

	while (left) {
		u32 len = min(left, chunk_len);

		layout->len[layout->count++] = len;
		left -= len;
	}
	if (layout->aligned)
		layout->len[layout->count++] = ISERT_MAX_AHS_LEN;
}

/* Receive buffers that one command can fill: itself, and its full-sized Data-Out PDUs. */
u32 isert_pdus_per_command(bool initial_r2t, u32 first_burst, u32 segment_len)
{
	return 1 + (initial_r2t ? 0 : DIV_ROUND_UP(first_burst, segment_len));
}

static u32 isert_window_recvs(u32 rq)
{
	return rq - 1 - ISERT_SPARE_RECVS;
}

/* The longest FirstBurstLength that leaves the window at @depth; 0 if no Data-Out fits. */
u32 isert_max_first_burst(u32 rq, u32 depth, u32 segment_len)
{
	u32 pdus = isert_window_recvs(rq) / depth;

	return pdus > 1 ? (pdus - 1) * segment_len : 0;
}

/* The widest command window for which the receive queue has buffers. May be 0. */
u32 isert_window(u32 rq, u32 depth, u32 pdus_per_command)
{
	return min(depth, isert_window_recvs(rq) / pdus_per_command);
}

/* A task outlasts its slot of the window, by the time that its response is in flight. */
u32 isert_task_count(u32 window)
{
	return window + window / 4 + ISERT_SPARE_RECVS;
}
