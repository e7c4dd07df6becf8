// SPDX-License-Identifier: GPL-2.0
/*
 * Receive buffers, and the only place that posts them.
 *
 * A buffer has one owner at a time, and goes round in this order: the adapter,
 * the arrived queue, the receive context, perhaps a write that lends it to the
 * backend, the released list, and the adapter again. There are fewer buffers
 * than the queue has entries, so it cannot overflow.
 */
#include <linux/dma-mapping.h>
#include <linux/slab.h>

#include "verbs/qp.h"
#include "verbs/rq.h"

static void isert_recv_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct isert_recv *recv = container_of(wc->wr_cqe, struct isert_recv, cqe);
	struct isert_conn *conn = cq->cq_context;
	struct isert_rq *rq = conn->rq;
	struct ib_sge *sge = recv->sge;
	u32 len, left, used;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		isert_conn_fail_wc(conn, "receive", wc);
		return;
	}

	recv->received = wc->byte_len;
	for (left = recv->received; left; left -= len, sge++) {
		len = min(left, sge->length);
		ib_dma_sync_single_for_cpu(conn->device, sge->addr, len, DMA_FROM_DEVICE);
	}

	isert_credit_refund(&rq->posted, 1);
	used = isert_rq_used(rq);
	if (used > rq->peak_used)
		WRITE_ONCE(rq->peak_used, used);
	recv->arrival = jiffies;
	recv->arrival_ns = rq->poll_ns;
	WRITE_ONCE(rq->last_arrival, recv->arrival);

	isert_fifo_push(&rq->arrived, &recv->node);
}

/* Posts the released buffers. For the post work, or before there is any. */
int isert_rq_refill(struct isert_conn *conn)
{
	struct isert_rq *rq = conn->rq;
	struct ib_recv_wr *chain = NULL;
	struct isert_recv *recv;
	u32 count = 0;

	if (llist_empty(&rq->released))
		return 0;

	llist_for_each_entry(recv, llist_del_all(&rq->released), node) {
		struct ib_sge *sge = recv->sge;
		u32 len, left;

		for (left = recv->received; left; left -= len, sge++) {
			len = min(left, sge->length);
			ib_dma_sync_single_for_device(conn->device, sge->addr, len,
						      DMA_FROM_DEVICE);
		}
		recv->wr.next = chain;
		chain = &recv->wr;
		count++;
	}
	isert_credit_take(&rq->posted, count);
	return ib_post_recv(conn->verbs->qp, chain, NULL);
}

/* @offset counts from the start of the iSER header. */
void isert_recv_copy(const struct isert_recv *recv, u32 offset, void *to, u32 len)
{
	int i;

	for (i = 0; len; i++) {
		u32 part = recv->sge[i].length;

		if (offset >= part) {
			offset -= part;
			continue;
		}
		part = min(len, part - offset);
		memcpy(to, recv->addr[i] + offset, part);
		to += part;
		len -= part;
		offset = 0;
	}
}

/* Such data entries are whole pages, as a backend may be given them and take references. */
static bool isert_entry_is_paged(const struct isert_stock *stock, int i)
{
	return stock->lendable && i > 0 && i < stock->layout.count - 1;
}

/* Where DMA is not coherent, a mapping that ends inside a cache line would be bounced. */
static u32 isert_mapping_len(u32 len)
{
	return ALIGN(len, max_t(u32, dma_get_cache_alignment(), L1_CACHE_BYTES));
}

/* The memory that so many of its buffers take. */
size_t isert_stock_cost(const struct isert_stock *stock, u32 count)
{
	size_t cost = sizeof(struct isert_recv);
	int i;

	for (i = 0; i < stock->layout.count; i++) {
		u32 len = isert_mapping_len(stock->layout.len[i]);

		cost += roundup_pow_of_two(isert_entry_is_paged(stock, i) ? PAGE_ALIGN(len) : len);
	}
	return cost * count;
}

static int isert_recv_alloc(struct isert_conn *conn, struct isert_recv *recv,
			    const struct isert_stock *stock)
{
	const struct isert_recv_layout *layout = &stock->layout;
	int i;

	recv->cqe.done = isert_recv_done;
	recv->wr.wr_cqe = &recv->cqe;
	recv->wr.sg_list = recv->sge;

	for (i = 0; i < layout->count; i++) {
		struct ib_sge *sge = &recv->sge[i];
		u32 len = isert_mapping_len(layout->len[i]);

		if (isert_entry_is_paged(stock, i))
			recv->addr[i] = (void *)__get_free_pages(ISERT_GFP | __GFP_COMP,
								 get_order(len));
		else
			recv->addr[i] = kmalloc(len, ISERT_GFP);
		if (!recv->addr[i])
			return -ENOMEM;

		sge->addr = ib_dma_map_single(conn->device, recv->addr[i], len, DMA_FROM_DEVICE);
		if (ib_dma_mapping_error(conn->device, sge->addr))
			return -ENOMEM;
		sge->length = layout->len[i];
		sge->lkey = conn->verbs->pd->local_dma_lkey;
		recv->wr.num_sge++;
	}
	return 0;
}

/* All but the first @keep. */
static void isert_stock_unmap(struct isert_conn *conn, struct isert_stock *stock, u32 keep)
{
	u32 i;

	for (i = keep; i < stock->count; i++) {
		struct isert_recv *recv = &stock->buffers[i];

		while (recv->wr.num_sge) {
			struct ib_sge *sge = &recv->sge[--recv->wr.num_sge];

			ib_dma_unmap_single(conn->device, sge->addr, isert_mapping_len(sge->length),
					    DMA_FROM_DEVICE);
		}
	}
}

/* All but the first @keep. */
static void isert_stock_free(struct isert_stock *stock, u32 keep)
{
	const struct isert_recv_layout *layout = &stock->layout;
	u32 i, j;

	for (i = keep; i < stock->count; i++) {
		for (j = 0; j < layout->count; j++) {
			void *addr = stock->buffers[i].addr[j];

			if (isert_entry_is_paged(stock, j))
				free_pages((unsigned long)addr, get_order(layout->len[j]));
			else
				kfree(addr);
		}
	}
	stock->count = keep;
	if (!keep) {
		kvfree(stock->buffers);
		stock->buffers = NULL;
	}
}

static void isert_stock_shrink(struct isert_conn *conn, struct isert_stock *stock, u32 keep)
{
	size_t cost = isert_stock_cost(stock, stock->count - keep);

	isert_stock_unmap(conn, stock, keep);
	isert_stock_free(stock, keep);
	isert_unreserve(&conn->reservation, cost);
}

/**
 * isert_rq_stock_up() - allocate the buffers for the next isert_rq_switch()
 * @conn: a connection that has none such
 * @count: how many; fewer than the queue has entries
 * @segment_len: the longest data segment that each must hold
 * @rank: their claim on the budget
 *
 * Context: holds @conn->verbs->lock.
 * Return: 0, -ENOBUFS if the budget has no room, or -ENOMEM if the host has none.
 */
int isert_rq_stock_up(struct isert_conn *conn, u32 count, u32 segment_len, enum isert_rank rank)
{
	struct isert_stock *stock = &conn->rq->next;
	u32 i, sges = conn->verbs->recv_sges;

	lockdep_assert_held(&conn->verbs->lock);
	/* So little is not worth entries of its own. */
	if (segment_len < SZ_4K)
		sges = min(sges, 2U);
	isert_lay_out_recv(&stock->layout, segment_len, sges, conn->verbs->recv_chunk_len);
	/* Less than a page is copied, and not given a page of its own. */
	stock->lendable = stock->layout.aligned && stock->layout.len[1] >= PAGE_SIZE;
	if (!isert_reserve(&conn->reservation, isert_stock_cost(stock, count), rank))
		return -ENOBUFS;

	stock->buffers = kvcalloc(count, sizeof(*stock->buffers), ISERT_GFP);
	if (!stock->buffers) {
		isert_unreserve(&conn->reservation, isert_stock_cost(stock, count));
		return -ENOMEM;
	}
	stock->count = count;
	for (i = 0; i < count; i++) {
		if (isert_recv_alloc(conn, &stock->buffers[i], stock)) {
			isert_stock_shrink(conn, stock, 0);
			return -ENOMEM;
		}
	}
	return 0;
}

/* Replaces the buffers, none of which is posted or released, with @count released new ones. */
void isert_rq_switch(struct isert_conn *conn, u32 count)
{
	struct isert_rq *rq = conn->rq;
	u32 i;

	lockdep_assert_held(&conn->verbs->lock);
	isert_stock_shrink(conn, &rq->stock, 0);
	isert_stock_shrink(conn, &rq->next, count);
	swap(rq->stock, rq->next);
	rq->peak_used = 0;
	for (i = 0; i < count; i++)
		isert_rq_release(rq, &rq->stock.buffers[i]);
}

/* The adapter must be done with the buffers. The backend need not be. */
void isert_rq_unmap(struct isert_conn *conn)
{
	isert_stock_unmap(conn, &conn->rq->stock, 0);
	isert_stock_unmap(conn, &conn->rq->next, 0);
}

void isert_rq_free(struct isert_rq *rq)
{
	isert_stock_free(&rq->stock, 0);
	isert_stock_free(&rq->next, 0);
}
