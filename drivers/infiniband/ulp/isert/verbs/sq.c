// SPDX-License-Identifier: GPL-2.0
/*
 * The send queue, and the only place that posts to it.
 *
 * Any context may queue a send, and that never fails. The connection's post work
 * takes sends in order, as far as its credits reach, and posts them as one chain.
 * Being the only context that builds PDUs, it hands out StatSNs in wire order.
 *
 * From isert_sq_queue() until ->done(), a send and the memory that it points to
 * belong to the queue. Once anything fails, they stay with it until the QP is
 * gone, and then every send is done at once, unsent.
 */
#include <linux/slab.h>
#include <trace/events/isert.h>

#include "verbs/cq.h"
#include "verbs/qp.h"
#include "verbs/rq.h"
#include "verbs/sq.h"

/* PDUs that share a doorbell and a completion. */
#define ISERT_MAX_CHAIN	32

/* Pings wait too, so an initiator would soon give up by itself. */
#define ISERT_SHORTAGE_SECONDS	5

struct isert_chain {
	struct ib_send_wr *first;
	struct ib_send_wr **link;
	struct isert_send *last_pdu;
	bool awaited;			/* its completion is */
	bool full;			/* more sends may be waiting */
};

static void isert_send_unmap(struct isert_conn *conn, struct isert_send *send)
{
	if (send->rw_mapped) {
		isert_rw_unmap(conn, send->rw);
		send->rw_mapped = false;
	}
	if (unlikely(send->wr.num_sge > 1)) {
		ib_dma_unmap_single(conn->device, send->sge[1].addr, send->sge[1].length,
				    DMA_TO_DEVICE);
		send->wr.num_sge = 1;
		send->payload_len = 0;
	}
}

static void isert_send_give_back(struct isert_conn *conn, struct isert_send *send)
{
	WRITE_ONCE(send->queued, false);
	if (send->ops->done)
		send->ops->done(conn, send);
}

static void isert_send_finish(struct isert_conn *conn, struct isert_send *send)
{
	const struct isert_send_ops *ops = send->ops;

	isert_send_unmap(conn, send);
	if (send->rw) {
		if (ops->fetch)
			isert_credit_refund(&conn->sq->reads, 1);
		if (send->rw->left) {
			isert_fifo_push(&conn->sq->resumed, &send->node);
			isert_conn_kick_post(conn);
			return;
		}
		send->rw = NULL;
	}
	isert_send_give_back(conn, send);
	if (unlikely(ops->last) && !ops->lingers)
		isert_conn_close(conn);
}

static void isert_send_done(struct ib_cq *cq, struct ib_wc *wc)
{
	struct isert_send *send = container_of(wc->wr_cqe, struct isert_send, cqe);
	struct isert_conn *conn = cq->cq_context;
	struct isert_sq *sq = conn->sq;
	u32 credits = 0;

	if (unlikely(wc->status != IB_WC_SUCCESS)) {
		isert_conn_fail_wc(conn, "send or RDMA transfer", wc);
		return;
	}

	do {
		struct isert_send *earlier = send->earlier;

		credits += send->credits;
		isert_send_finish(conn, send);
		send = earlier;
	} while (send);
	isert_credit_refund(&sq->slots, credits);

	/* Pairs with isert_sq_starve(): it sees the refund, or we see the flag. */
	smp_mb();
	if (unlikely(READ_ONCE(sq->starved)))
		isert_conn_kick_post(conn);
}

/* Appends the mapped piece. Alone, it is signalled; else the PDU after it completes it. */
static void isert_chain_piece(struct isert_conn *conn, struct isert_chain *chain,
			      struct isert_send *send, bool alone)
{
	struct ib_send_wr *wr;

	send->wr.next = NULL;
	wr = rdma_rw_ctx_wrs(&send->rw->ctx, conn->verbs->qp, conn->port, &send->cqe,
			     alone ? NULL : &send->wr);
	*chain->link = wr;
	for (; wr && wr != &send->wr; wr = wr->next) {
		/* Else an error here would be reported only as the flush of what follows. */
		wr->wr_cqe = &send->cqe;
		chain->link = &wr->next;
	}
}

static int isert_send_map_payload(struct isert_conn *conn, struct isert_send *send)
{
	struct ib_sge *sge = &send->sge[1];

	sge->addr = ib_dma_map_single(conn->device, send->payload, send->payload_len,
				      DMA_TO_DEVICE);
	if (ib_dma_mapping_error(conn->device, sge->addr))
		return -ENOMEM;
	sge->length = send->payload_len;
	send->wr.num_sge = 2;
	return 0;
}

static void isert_chain_pdu(struct isert_conn *conn, struct isert_chain *chain,
			    struct isert_send *send)
{
	struct ib_sge *sge = &send->sge[0];

	ib_dma_sync_single_for_cpu(conn->device, sge->addr, sizeof(*send->tx), DMA_TO_DEVICE);
	send->tx->hdr = (struct isert_hdr){ .iser.flags = ISCSI_CTRL };
	send->wr.opcode = IB_WR_SEND;
	send->wr.send_flags = 0;
	sge->length = send->ops->build(conn, send);
	trace_isert_pdu_send(conn->id, &send->tx->hdr.bhs);
	ib_dma_sync_single_for_device(conn->device, sge->addr, sizeof(*send->tx), DMA_TO_DEVICE);

	*chain->link = &send->wr;
	chain->link = &send->wr.next;

	send->earlier = chain->last_pdu;
	chain->last_pdu = send;
	conn->sq->sealed = send->ops->last;
}

/* Returns -EAGAIN if @send must wait for a completion, or why it cannot be mapped. */
static int isert_chain_add(struct isert_conn *conn, struct isert_chain *chain,
			   struct isert_send *send)
{
	struct isert_rw *rw = send->rw;
	struct isert_sq *sq = conn->sq;
	bool fetch = send->ops->fetch;
	bool has_pdu = true;
	int wrs = 0;

	/* Checked for the largest piece, so that nothing waits while it holds an MR. */
	if (!isert_credit_has(&sq->slots, rw ? sq->piece_wrs + 1 : 1) ||
	    (fetch && !isert_credit_has(&sq->reads, 1)) ||
	    (sq->unfinished && send->ops->barrier))
		return -EAGAIN;

	if (rw) {
		wrs = isert_rw_map(conn, rw, &sq->piece);
		if (unlikely(wrs < 0))
			return wrs;
		send->rw_mapped = true;
		has_pdu = !fetch && rw->len == rw->left;
		isert_chain_piece(conn, chain, send, !has_pdu);

		if (fetch) {
			isert_credit_take(&sq->reads, 1);
		} else if (unlikely(!has_pdu && !send->unfinished)) {
			send->unfinished = true;
			sq->unfinished++;
		} else if (unlikely(has_pdu && send->unfinished)) {
			send->unfinished = false;
			sq->unfinished--;
		}
	} else if (unlikely(send->payload_len) && isert_send_map_payload(conn, send)) {
		return -ENOMEM;
	}

	chain->awaited |= !send->ops->lazy || !has_pdu;
	send->earlier = NULL;
	send->credits = wrs + has_pdu;
	isert_credit_take(&sq->slots, send->credits);
	if (has_pdu)
		isert_chain_pdu(conn, chain, send);
	return 0;
}

/* Returns the error of the first send that cannot be added. */
static int isert_chain_fill(struct isert_conn *conn, struct isert_chain *chain)
{
	struct isert_sq *sq = conn->sq;
	int i, ret;

	for (i = 0; i < ISERT_MAX_CHAIN; i++) {
		struct isert_fifo *fifo = &sq->resumed;
		struct llist_node *node = isert_fifo_pop(fifo);

		if (likely(!node)) {
			fifo = &sq->waiting;
			node = isert_fifo_pop(fifo);
		}
		if (!node || unlikely(sq->sealed))
			return 0;

		ret = isert_chain_add(conn, chain, llist_entry(node, struct isert_send, node));
		if (unlikely(ret)) {
			isert_fifo_put_back(fifo, node);
			return ret;
		}
	}
	chain->full = true;
	return 0;
}

/* Leaves the waiting sends to the next completion, unless one has come since @refunded. */
static void isert_sq_starve(struct isert_conn *conn, u32 refunded)
{
	struct isert_sq *sq = conn->sq;

	WRITE_ONCE(sq->waits, sq->waits + 1);
	WRITE_ONCE(sq->starved, true);
	/* Pairs with isert_send_done(). */
	smp_mb();
	if (READ_ONCE(sq->slots.refunded) != refunded)
		isert_conn_kick_post(conn);
}

static void isert_sq_abandon(struct isert_conn *conn)
{
	struct isert_send *send;

	lockdep_assert_held(&conn->sq->lock);
	for (send = conn->sq->sends; send; send = send->sibling)
		/* Pairs with isert_sq_queue(). */
		if (smp_load_acquire(&send->queued))
			isert_send_give_back(conn, send);
}

static void isert_sq_await(struct isert_conn *conn)
{
	struct isert_sq *sq = conn->sq;

	/* Pairs with isert_sq_expedite(): what that was called for has been posted. */
	smp_store_mb(sq->expedite, false);
	WRITE_ONCE(sq->awaited, sq->slots.taken);
	if (isert_sq_is_awaited(sq))
		isert_cqs_await_sends(conn->poller);
}

/*
 * None of our own transfers is left to end the shortage. But bounce buffers are the whole
 * host's, so the watchdog has us try again for a while. Returns false if that is over.
 */
static bool isert_sq_await_mapping(struct isert_conn *conn, int err)
{
	struct isert_sq *sq = conn->sq;

	if (!sq->cannot_map) {
		sq->shortage_end = jiffies + ISERT_SHORTAGE_SECONDS * HZ;
	} else if (time_is_before_jiffies(sq->shortage_end)) {
		isert_conn_fail(conn, ISERT_CAUSE_MEMORY, "cannot map data for the adapter: %pe",
				ERR_PTR(err));
		return false;
	}
	WRITE_ONCE(sq->cannot_map, true);
	isert_conn_hurry_watchdog(conn);
	return true;
}

static void isert_sq_serve(struct isert_conn *conn)
{
	struct isert_chain chain = { .link = &chain.first };
	struct isert_sq *sq = conn->sq;
	u32 refunded = READ_ONCE(sq->slots.refunded);
	int stopped, err;

	lockdep_assert_held(&sq->lock);
	WRITE_ONCE(sq->starved, false);
	stopped = isert_chain_fill(conn, &chain);
	if (likely(!stopped || stopped == -EAGAIN || sq->slots.taken != refunded))
		WRITE_ONCE(sq->cannot_map, false);
	else if (!isert_sq_await_mapping(conn, stopped))
		return;

	/* Buffers go back before the responses that open the window for them. */
	err = isert_rq_refill(conn);
	if (likely(!err) && chain.first) {
		*chain.link = NULL;
		if (chain.last_pdu)
			chain.last_pdu->wr.send_flags = IB_SEND_SIGNALED;
		err = ib_post_send(conn->verbs->qp, chain.first, NULL);
	}

	if (unlikely(err)) {
		isert_conn_fail(conn, ISERT_CAUSE_ADAPTER,
				"the adapter refused a work request: %pe", ERR_PTR(err));
		return;
	}

	if (chain.awaited || stopped || READ_ONCE(sq->expedite) || READ_ONCE(isert_budget_pressed))
		isert_sq_await(conn);
	if (stopped)
		isert_sq_starve(conn, refunded);
	else if (chain.full)
		isert_conn_kick_post(conn);
}

/* Does the post work here. May sleep. */
void isert_sq_run(struct isert_conn *conn)
{
	mutex_lock(&conn->sq->lock);
	if (likely(!isert_conn_closing(conn)))
		isert_sq_serve(conn);
	else if (isert_conn_state(conn) == ISERT_CLOSED)
		isert_sq_abandon(conn);
	mutex_unlock(&conn->sq->lock);
}

static void isert_sq_post_work(struct work_struct *work)
{
	isert_sq_run(container_of(work, struct isert_conn, post_work));
}

/* Has all that is posted by now done as soon as it has been sent. */
void isert_sq_expedite(struct isert_conn *conn)
{
	struct isert_sq *sq = conn->sq;

	if (READ_ONCE(sq->awaited) == READ_ONCE(sq->slots.taken))
		return;
	WRITE_ONCE(sq->expedite, true);
	isert_conn_kick_post(conn);
}

/* Waits for the post work, and keeps it from running until isert_sq_resume(). */
void isert_sq_pause(struct isert_sq *sq)
{
	mutex_lock(&sq->lock);
}

void isert_sq_resume(struct isert_sq *sq)
{
	mutex_unlock(&sq->lock);
}

static bool isert_sq_push(struct isert_sq *sq, struct isert_send *send,
			  const struct isert_send_ops *ops)
{
	send->ops = ops;
	/* Pairs with isert_sq_abandon(), which goes by this and ignores the queue. */
	smp_store_release(&send->queued, true);
	return isert_fifo_push(&sq->waiting, &send->node);
}

void isert_sq_queue(struct isert_conn *conn, struct isert_send *send,
		    const struct isert_send_ops *ops)
{
	if (isert_sq_push(conn->sq, send, ops) || unlikely(isert_conn_closing(conn)))
		isert_conn_kick_post(conn);
}

/* Like isert_sq_queue(), for a caller that saves the work item by calling isert_sq_run(). */
void isert_sq_stage(struct isert_conn *conn, struct isert_send *send,
		    const struct isert_send_ops *ops)
{
	isert_sq_push(conn->sq, send, ops);
}

/* The adapter keeps to the depth agreed in the CM exchange. A Hello may lower it. */
void isert_sq_limit_reads(struct isert_conn *conn, u32 read_depth)
{
	struct isert_sq *sq = conn->sq;

	mutex_lock(&sq->lock);
	WRITE_ONCE(sq->read_depth, read_depth);
	sq->reads.limit = read_depth;
	/* Else the QP may be gone. */
	if (!isert_conn_closing(conn))
		isert_rw_set_limits(conn, &sq->piece, sq->piece_wrs, true);
	mutex_unlock(&sq->lock);
}

void isert_sq_init(struct isert_conn *conn)
{
	mutex_init(&conn->sq->lock);
	INIT_WORK(&conn->post_work, isert_sq_post_work);
}

/* Once the QP exists. */
void isert_sq_start(struct isert_conn *conn, u32 read_depth)
{
	struct isert_sq *sq = conn->sq;

	sq->read_depth = read_depth;
	sq->slots.limit = conn->verbs->sizes.sq - 1;
	sq->reads.limit = sq->slots.limit;
	sq->piece_wrs = isert_piece_wrs(conn->verbs->sizes.sq);
	isert_rw_set_limits(conn, &sq->piece, sq->piece_wrs, false);
}

static int isert_send_attach(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_tx *tx = kzalloc(sizeof(*tx), ISERT_GFP);

	lockdep_assert_held(&conn->sq->lock);
	if (!tx)
		return -ENOMEM;

	send->sge[0].addr = ib_dma_map_single(conn->device, tx, sizeof(*tx), DMA_TO_DEVICE);
	if (ib_dma_mapping_error(conn->device, send->sge[0].addr)) {
		kfree(tx);
		return -ENOMEM;
	}

	send->tx = tx;
	send->sge[0].lkey = conn->verbs->pd->local_dma_lkey;
	send->sge[1].lkey = conn->verbs->pd->local_dma_lkey;
	send->cqe.done = isert_send_done;
	send->wr.wr_cqe = &send->cqe;
	send->wr.sg_list = send->sge;
	send->wr.num_sge = 1;
	send->sibling = conn->sq->sends;
	conn->sq->sends = send;
	return 0;
}

/* Readies a zeroed send. If that succeeds, it must stay in place until isert_sq_free(). */
int isert_send_init(struct isert_conn *conn, struct isert_send *send)
{
	int err;

	mutex_lock(&conn->sq->lock);
	err = isert_conn_closing(conn) ? -ECONNRESET : isert_send_attach(conn, send);
	mutex_unlock(&conn->sq->lock);
	return err;
}

/* After the drain: takes everything back from the adapter, sent or not. */
void isert_sq_unmap(struct isert_conn *conn)
{
	struct isert_send *send;

	for (send = conn->sq->sends; send; send = send->sibling) {
		isert_send_unmap(conn, send);
		ib_dma_unmap_single(conn->device, send->sge[0].addr, sizeof(*send->tx),
				    DMA_TO_DEVICE);
	}
}

void isert_sq_free(struct isert_sq *sq)
{
	struct isert_send *send;

	for (send = sq->sends; send; send = send->sibling)
		kfree(send->tx);
}
