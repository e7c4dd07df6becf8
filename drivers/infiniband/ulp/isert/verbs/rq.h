/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RQ_H
#define ISERT_RQ_H

#include <rdma/ib_verbs.h>

#include "base/conn.h"
#include "base/fifo.h"
#include "wire/credit.h"
#include "wire/pdu.h"
#include "wire/sizing.h"

/* A receive buffer. */
struct isert_recv {
	struct llist_node node;
	u32 received;
	unsigned long arrival;		/* in jiffies */
	u64 arrival_ns;			/* by local_clock() */
	struct isert_pdu pdu;
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sge[ISERT_MAX_RECV_SGES];
	void *addr[ISERT_MAX_RECV_SGES];
};

/* Receive buffers of one size. */
struct isert_stock {
	struct isert_recv_layout layout;
	bool lendable;			/* the data is in pages of its own */
	struct isert_recv *buffers;
	u32 count;
};

struct isert_rq {
	struct isert_fifo arrived;	/* for the receive context */
	void (*notify)(struct isert_conn *conn);	/* from the poller: it has new entries */
	struct llist_head released;	/* for the post work */
	struct isert_credit posted;
	u32 peak_used;
	unsigned long last_arrival;	/* in jiffies */
	u64 poll_ns;			/* the poller's: one reading of the clock for a batch */
	struct isert_stock stock;
	struct isert_stock next;	/* to take its place, and never posted yet */
};

static inline struct isert_hdr *isert_recv_hdr(const struct isert_recv *recv)
{
	return recv->addr[0];
}

/* Buffers that the adapter does not have. */
static inline u32 isert_rq_used(const struct isert_rq *rq)
{
	return rq->stock.count - isert_credit_used(&rq->posted);
}

/* During the login, which has one buffer. */
static inline bool isert_rq_has_arrival(const struct isert_rq *rq)
{
	return !llist_empty(&rq->arrived.in);
}

static inline struct isert_recv *isert_rq_pop(struct isert_rq *rq)
{
	struct llist_node *node = isert_fifo_pop(&rq->arrived);

	return node ? llist_entry(node, struct isert_recv, node) : NULL;
}

/* For the receive context: makes @recv the next that isert_rq_pop() returns. */
static inline void isert_rq_put_back(struct isert_rq *rq, struct isert_recv *recv)
{
	isert_fifo_put_back(&rq->arrived, &recv->node);
}

/* Before the first buffer is posted. */
static inline void isert_rq_set_notify(struct isert_rq *rq, void (*notify)(struct isert_conn *))
{
	rq->notify = notify;
}

/* For the poller, after a run of receive completions. */
static inline void isert_rq_announce(struct isert_conn *conn)
{
	if (likely(isert_conn_state(conn) == ISERT_FULL_FEATURE))
		conn->rq->notify(conn);
	else
		isert_conn_kick_login(conn);
}

/* Gives up @recv. It is posted again before the next Send, or on isert_conn_kick_post(). */
static inline void isert_rq_release(struct isert_rq *rq, struct isert_recv *recv)
{
	llist_add(&recv->node, &rq->released);
}

/* For a PDU that no response need follow, and whose buffer the window does not account for. */
static inline void isert_rq_repost(struct isert_conn *conn, struct isert_recv *recv)
{
	isert_rq_release(conn->rq, recv);
	isert_conn_kick_post(conn);
}

size_t isert_stock_cost(const struct isert_stock *stock, u32 count);
int isert_rq_stock_up(struct isert_conn *conn, u32 count, u32 segment_len, enum isert_rank rank);
void isert_rq_switch(struct isert_conn *conn, u32 count);
void isert_rq_unmap(struct isert_conn *conn);
void isert_rq_free(struct isert_rq *rq);
int isert_rq_refill(struct isert_conn *conn);
void isert_recv_copy(const struct isert_recv *recv, u32 offset, void *to, u32 len);

/* Copies from the data segment of a PDU that has been parsed. */
static inline void isert_recv_copy_data(const struct isert_recv *recv, u32 offset, void *to,
					u32 len)
{
	isert_recv_copy(recv, ISERT_HDR_LEN + recv->pdu.ahs_len + offset, to, len);
}

#endif /* ISERT_RQ_H */
