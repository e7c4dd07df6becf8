/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SQ_H
#define ISERT_SQ_H

#include <rdma/ib_verbs.h>

#include "base/fifo.h"
#include "verbs/rw.h"
#include "wire/credit.h"
#include "wire/pdu.h"

struct isert_conn;
struct isert_send;

/* The start of a PDU, with room for sense data or a rejected header. Always mapped. */
struct isert_tx {
	struct isert_hdr hdr;
	u8 data[112];
};

/**
 * struct isert_send_ops - one kind of work for the send queue
 * @build: Fills @send->tx, whose header is zeroed, and returns the bytes used. Runs in the
 *	post work, once, when the PDU is sure to be posted next; so it may take a StatSN.
 * @done: Optional. Runs once: in the CQ's poller, or in the post work if the connection has
 *	closed first. Must not wait for the backend.
 * @fetch: An RDMA Read, which no PDU follows. It has no @build.
 * @barrier: Must not overtake the status of a read that is going out in pieces.
 * @lazy: @done only frees resources, and may run as late as isert_sq_expedite().
 * @last: Nothing follows it, and the connection closes once it is sent.
 * @lingers: With @last: it is left to @done when the connection closes.
 */
struct isert_send_ops {
	u32 (*build)(struct isert_conn *conn, struct isert_send *send);
	void (*done)(struct isert_conn *conn, struct isert_send *send);
	bool fetch;
	bool barrier;
	bool lazy;
	bool last;
	bool lingers;
};

/* A PDU, a transfer, or a transfer and then a PDU. */
struct isert_send {
	/* The owner's part. The queue clears @rw and @payload_len after use. */
	const struct isert_send_ops *ops;
	struct isert_rw *rw;
	struct isert_tx *tx;
	void *payload;		/* from kmalloc(); goes after @tx, and never with @rw */
	u32 payload_len;

	bool queued;
	bool rw_mapped;
	bool unfinished;		/* counted in the queue's @unfinished */
	u32 credits;
	struct llist_node node;
	struct isert_send *earlier;	/* whose completion is implied by this one's */
	struct isert_send *sibling;	/* in the list of all the connection's sends */
	struct ib_cqe cqe;
	struct ib_send_wr wr;
	struct ib_sge sge[2];
};

struct isert_sq {
	struct mutex lock;		/* whoever holds it does the post work */
	struct isert_fifo waiting;
	struct isert_fifo resumed;	/* transfers between two pieces; these go first */
	struct isert_credit slots;
	struct isert_credit reads;	/* pieces being fetched */
	u32 read_depth;			/* RDMA Reads that the initiator serves at once */
	u32 piece_wrs;
	struct isert_piece_limits piece;
	u32 unfinished;			/* reads that have sent data but no status */
	u32 awaited;			/* @slots.taken, when a completion was last awaited */
	bool expedite;			/* the post work is to await all that it has posted */
	bool starved;			/* the next completion must run the post work */
	bool sealed;			/* the last PDU has been posted */
	bool cannot_map;		/* the next send; no completion will help */
	unsigned long shortage_end;	/* when that closes the connection, in jiffies */
	u64 waits;
	struct isert_send *sends;
};

/* Whether the next completion must raise an interrupt. */
static inline bool isert_sq_is_awaited(const struct isert_sq *sq)
{
	return (s32)(READ_ONCE(sq->awaited) - READ_ONCE(sq->slots.refunded)) > 0;
}

static inline bool isert_sq_cannot_map(const struct isert_sq *sq)
{
	return READ_ONCE(sq->cannot_map);
}

/* In ->build(): has the Send invalidate one of the peer's keys. */
static inline void isert_send_invalidate(struct isert_send *send, u32 rkey)
{
	send->wr.opcode = IB_WR_SEND_WITH_INV;
	send->wr.ex.invalidate_rkey = rkey;
}

void isert_sq_init(struct isert_conn *conn);
void isert_sq_start(struct isert_conn *conn, u32 read_depth);
void isert_sq_limit_reads(struct isert_conn *conn, u32 read_depth);
int isert_send_init(struct isert_conn *conn, struct isert_send *send);
void isert_sq_queue(struct isert_conn *conn, struct isert_send *send,
		    const struct isert_send_ops *ops);
void isert_sq_stage(struct isert_conn *conn, struct isert_send *send,
		    const struct isert_send_ops *ops);
void isert_sq_run(struct isert_conn *conn);
void isert_sq_expedite(struct isert_conn *conn);
void isert_sq_pause(struct isert_sq *sq);
void isert_sq_resume(struct isert_sq *sq);
void isert_sq_unmap(struct isert_conn *conn);
void isert_sq_free(struct isert_sq *sq);

#endif /* ISERT_SQ_H */
