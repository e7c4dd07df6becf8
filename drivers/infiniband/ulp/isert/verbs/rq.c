// SPDX-License-Identifier: GPL-2.0
/*
 * Receive buffers, and the only place that posts them.
 *
 * A buffer has one owner at a time, and goes round in this order: the adapter,
 * the arrived queue, the receive context, perhaps a write that lends it to the
 * backend, the released list, and the adapter again. There are fewer buffers
 * than the queue has entries, so it cannot overflow.
 */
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
	WRITE_ONCE(rq->last_arrival, recv->arrival);

	if (!isert_fifo_push(&rq->arrived, &recv->node))
		return;
	if (likely(isert_conn_state(conn) == ISERT_FULL_FEATURE))
		rq->notify(conn);
	else
		isert_conn_kick_login(conn);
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

/* Data entries are whole pages, as a backend may be given them and take references. */
static bool isert_recv_entry_is_paged(const struct isert_rq *rq, int i)
{
	return !rq->layout.aligned || (i > 0 && i < rq->layout.count - 1);
}

static int isert_recv_alloc(struct isert_conn *conn, struct isert_recv *recv)
{
	struct isert_rq *rq = conn->rq;
	int i;

	recv->cqe.done = isert_recv_done;
	recv->wr.wr_cqe = &recv->cqe;
	recv->wr.sg_list = recv->sge;

	for (i = 0; i < rq->layout.count; i++) {
		gfp_t gfp = GFP_KERNEL | __GFP_RETRY_MAYFAIL | __GFP_NOWARN;
		struct ib_sge *sge = &recv->sge[i];
		u32 len = rq->layout.len[i];

		if (isert_recv_entry_is_paged(rq, i)) {
			recv->addr[i] = (void *)__get_free_pages(gfp | __GFP_COMP, get_order(len));
			rq->memory += PAGE_SIZE << get_order(len);
		} else {
			recv->addr[i] = kmalloc(len, gfp);
			rq->memory += len;
		}
		if (!recv->addr[i])
			return -ENOMEM;

		sge->addr = ib_dma_map_single(conn->device, recv->addr[i], len, DMA_FROM_DEVICE);
		if (ib_dma_mapping_error(conn->device, sge->addr))
			return -ENOMEM;
		sge->length = len;
		sge->lkey = conn->verbs->pd->local_dma_lkey;
		recv->wr.num_sge++;
	}
	return 0;
}

/**
 * isert_rq_alloc() - replace the receive buffers with released ones
 * @conn: a connection with no buffer posted or released
 * @count: how many; fewer than the queue has entries
 * @segment_len: the longest data segment that each must hold
 *
 * Context: holds @conn->verbs->lock.
 * Return: 0 or an errno. What was allocated goes when the connection closes.
 */
int isert_rq_alloc(struct isert_conn *conn, u32 count, u32 segment_len)
{
	struct isert_rq *rq = conn->rq;
	u32 i;

	lockdep_assert_held(&conn->verbs->lock);
	isert_rq_unmap(conn);
	isert_rq_free(rq);

	isert_lay_out_recv(&rq->layout, segment_len, conn->verbs->recv_sges,
			   conn->verbs->recv_chunk_len);
	rq->buffers = kvcalloc(count, sizeof(*rq->buffers), GFP_KERNEL);
	if (!rq->buffers)
		return -ENOMEM;
	rq->count = count;
	rq->peak_used = 0;
	rq->memory = count * sizeof(*rq->buffers);

	for (i = 0; i < count; i++)
		if (isert_recv_alloc(conn, &rq->buffers[i]))
			return -ENOMEM;
	for (i = 0; i < count; i++)
		isert_rq_release(rq, &rq->buffers[i]);
	return 0;
}

/* The adapter must be done with the buffers. The backend need not be. */
void isert_rq_unmap(struct isert_conn *conn)
{
	struct isert_rq *rq = conn->rq;
	u32 i;

	for (i = 0; i < rq->count; i++) {
		struct isert_recv *recv = &rq->buffers[i];

		while (recv->wr.num_sge) {
			struct ib_sge *sge = &recv->sge[--recv->wr.num_sge];

			ib_dma_unmap_single(conn->device, sge->addr, sge->length, DMA_FROM_DEVICE);
		}
	}
}

void isert_rq_free(struct isert_rq *rq)
{
	u32 i, j;

	for (i = 0; i < rq->count; i++) {
		for (j = 0; j < rq->layout.count; j++) {
			void *addr = rq->buffers[i].addr[j];

			if (isert_recv_entry_is_paged(rq, j))
				free_pages((unsigned long)addr, get_order(rq->layout.len[j]));
			else
				kfree(addr);
		}
	}
	kvfree(rq->buffers);
	rq->buffers = NULL;
	rq->count = 0;
	rq->memory = 0;
}
