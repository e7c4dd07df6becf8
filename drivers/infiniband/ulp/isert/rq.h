/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RQ_H
#define ISERT_RQ_H

#include <rdma/ib_verbs.h>

#include "credit.h"
#include "fifo.h"
#include "pdu.h"
#include "sizing.h"

struct isert_conn;

/* A receive buffer. */
struct isert_rx {
	struct llist_node node;
	u32 received;
	struct isert_pdu pdu;
	struct ib_cqe cqe;
	struct ib_recv_wr wr;
	struct ib_sge sge[ISERT_MAX_RECV_SGES];
	void *addr[ISERT_MAX_RECV_SGES];
};

struct isert_rq {
	struct isert_fifo arrived;	/* for the receive context */
	void (*notify)(struct isert_conn *conn);	/* from the poller: it has a first entry */
	struct llist_head released;	/* for the post work */
	struct isert_credit posted;
	u32 peak_used;
	unsigned long last_arrival;	/* in jiffies */
	struct isert_rx_layout layout;
	struct isert_rx *buffers;
	u32 count;
	size_t memory;
};

static inline struct isert_hdr *isert_rx_hdr(const struct isert_rx *rx)
{
	return rx->addr[0];
}

/* Buffers that the adapter does not have. */
static inline u32 isert_rq_used(const struct isert_rq *rq)
{
	return rq->count - isert_credit_used(&rq->posted);
}

/* During the login, which has one buffer. */
static inline bool isert_rq_has_arrival(const struct isert_rq *rq)
{
	return !llist_empty(&rq->arrived.in);
}

static inline struct isert_rx *isert_rq_pop(struct isert_rq *rq)
{
	struct llist_node *node = isert_fifo_pop(&rq->arrived);

	return node ? llist_entry(node, struct isert_rx, node) : NULL;
}

/* Gives up @rx. It is posted again before the next Send, or on isert_conn_kick_post(). */
static inline void isert_rq_release(struct isert_rq *rq, struct isert_rx *rx)
{
	llist_add(&rx->node, &rq->released);
}

int isert_rq_alloc(struct isert_conn *conn, u32 count, u32 segment_len);
void isert_rq_unmap(struct isert_conn *conn);
void isert_rq_free(struct isert_rq *rq);
int isert_rq_refill(struct isert_conn *conn);
void isert_rx_copy(const struct isert_rx *rx, u32 offset, void *to, u32 len);

/* Copies from the data segment of a PDU that has been parsed. */
static inline void isert_rx_copy_data(const struct isert_rx *rx, u32 offset, void *to, u32 len)
{
	isert_rx_copy(rx, ISERT_HDR_LEN + rx->pdu.ahs_len + offset, to, len);
}

#endif /* ISERT_RQ_H */
