// SPDX-License-Identifier: GPL-2.0
/*
 * Cuts a transfer into pieces that fit the send queue and one MR, and maps them
 * with rdma_rw, one at a time.
 *
 * rdma_rw moves a whole scatterlist, and siw ignores an offset into one. So the
 * entries at both ends of a piece are trimmed in place while it is mapped.
 * Nothing else reads the list then: the backend has finished, or not begun.
 */
#include "verbs/qp.h"
#include "verbs/rw.h"

/* The most pages that rdma_rw puts in one MR. */
#define ISERT_MAX_MR_PAGES	256

/* What that comes to with small pages. A longer piece would only keep other commands waiting. */
#define ISERT_MAX_PIECE_LEN	SZ_1M

/* A piece takes up to @wrs work requests. With @single_reads, that of a fetch is one RDMA Read. */
void isert_rw_set_limits(struct isert_conn *conn, struct isert_piece_limits *limits, u32 wrs,
			 bool single_reads)
{
	u32 pages = min_not_zero((u32)conn->device->attrs.max_fast_reg_page_list_len,
				 (u32)ISERT_MAX_MR_PAGES);

	limits->len = min_t(u32, pages * PAGE_SIZE, ISERT_MAX_PIECE_LEN);
	limits->write_entries = conn->verbs->qp->max_write_sge * wrs;
	if (rdma_protocol_iwarp(conn->device, conn->port))
		limits->read_entries = pages;
	else
		limits->read_entries = conn->verbs->qp->max_read_sge * (single_reads ? 1 : wrs);
}

static void isert_rw_trim(struct isert_rw *rw, u32 max_len, u32 max_entries)
{
	struct scatterlist *sg = rw->next.sg;
	u32 len;

	/* Most transfers are one whole entry, which begins on a page. */
	if (likely(!rw->next.offset && sg->length == rw->left && sg->length <= max_len)) {
		rw->len = sg->length;
		rw->nents = 1;
		rw->last = NULL;
		return;
	}

	rw->first_len = sg->length;
	sg->offset += rw->next.offset;
	sg->length -= rw->next.offset;

	max_len = min_t(u32, rw->left, max_len - offset_in_page(sg->offset));
	len = sg->length;
	for (rw->nents = 1; len < max_len && rw->nents < max_entries; rw->nents++) {
		sg = sg_next(sg);
		len += sg->length;
	}

	rw->len = min(len, max_len);
	rw->last = sg;
	rw->last_len = sg->length;
	sg->length -= len - rw->len;
}

static void isert_rw_untrim(struct isert_rw *rw)
{
	if (!rw->last)
		return;
	rw->last->length = rw->last_len;
	rw->next.sg->offset -= rw->next.offset;
	rw->next.sg->length = rw->first_len;
}

/* Maps the next piece. Returns its number of work requests, or an errno: -EAGAIN for no MR. */
int isert_rw_map(struct isert_conn *conn, struct isert_rw *rw,
		 const struct isert_piece_limits *limits)
{
	u32 entries = rw->dir == DMA_TO_DEVICE ? limits->write_entries : limits->read_entries;
	u32 len = limits->len;
	int wrs;

	for (;;) {
		isert_rw_trim(rw, len, entries);
		wrs = rdma_rw_ctx_init(&rw->ctx, conn->verbs->qp, conn->port, rw->next.sg,
				       rw->nents, 0, rw->remote_addr, rw->rkey, rw->dir);
		if (likely(wrs > 0))
			return wrs;

		isert_rw_untrim(rw);
		if (wrs == -EINVAL && rw->nents > 1)
			/* Bouncing can leave gaps between entries, which an MR cannot span. */
			entries = rw->nents / 2;
		else if (wrs != -EAGAIN && rw->len > PAGE_SIZE)
			/* The bounce buffers may be nearly used up. */
			len = PAGE_ALIGN(rw->len / 2);
		else
			return wrs;
	}
}

/* Unmaps the piece and steps over it. */
void isert_rw_unmap(struct isert_conn *conn, struct isert_rw *rw)
{
	rdma_rw_ctx_destroy(&rw->ctx, conn->verbs->qp, conn->port, rw->next.sg, rw->nents,
			    rw->dir);
	isert_rw_untrim(rw);

	rw->left -= rw->len;
	if (rw->left) {
		rw->remote_addr += rw->len;
		isert_cursor_skip(&rw->next, rw->len);
	}
}
