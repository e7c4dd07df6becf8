// SPDX-License-Identifier: GPL-2.0
/*
 * The poller: one work item for both of a connection's completion queues, in the pool that
 * commands and LIO's completions run in. ib_core's would have to wake a worker there.
 *
 * Nothing waits for the completion of a command's status, so that raises no interrupt.
 * It is collected when the next request comes, or when the send queue asks for it.
 */
#include <linux/sched/clock.h>

#include "verbs/cq.h"
#include "verbs/rq.h"
#include "verbs/sq.h"

/* Completions of each queue in one run. */
#define ISERT_POLL_BUDGET	256

/* Returns whether a completion may have come too early for an interrupt. */
static bool isert_cq_arm(struct ib_cq *cq)
{
	return ib_req_notify_cq(cq, IB_CQ_NEXT_COMP | IB_CQ_REPORT_MISSED_EVENTS) > 0;
}

static void isert_poller_kick(struct isert_poller *poller)
{
	queue_work(isert_io_wq, &poller->work);
}

static void isert_cq_event(struct ib_cq *cq, void *context)
{
	struct isert_conn *conn = context;

	isert_poller_kick(conn->poller);
}

static void isert_poller_work(struct work_struct *work)
{
	struct isert_poller *poller = container_of(work, struct isert_poller, work);
	const struct isert_sq *sq = poller->conn->sq;
	bool draining = READ_ONCE(poller->draining);
	int sent = 0, received;

	if (unlikely(READ_ONCE(poller->stopped)))
		return;

	/* Sends first: they free the tasks and the memory that new requests will take. */
	if (isert_credit_used(&sq->slots) || unlikely(draining))
		sent = ib_process_cq_direct(poller->send_cq, ISERT_POLL_BUDGET);
	poller->conn->rq->poll_ns = local_clock();
	received = ib_process_cq_direct(poller->recv_cq, ISERT_POLL_BUDGET);
	if (received)
		isert_rq_announce(poller->conn);

	if (max(sent, received) == ISERT_POLL_BUDGET || isert_cq_arm(poller->recv_cq) ||
	    ((isert_sq_is_awaited(sq) || unlikely(draining)) && isert_cq_arm(poller->send_cq)))
		isert_poller_kick(poller);
}

/* After isert_sq_is_awaited() has become true, and while the queues exist. */
void isert_cqs_await_sends(struct isert_poller *poller)
{
	if (isert_cq_arm(poller->send_cq))
		isert_poller_kick(poller);
}

/* Before the drain, which posts behind the send queue's back. */
void isert_cqs_await_all(struct isert_poller *poller)
{
	WRITE_ONCE(poller->draining, true);
	isert_poller_kick(poller);
}

/* No completion is handled after this, even if a broken adapter has not been drained. */
void isert_poller_stop(struct isert_poller *poller)
{
	WRITE_ONCE(poller->stopped, true);
	flush_work(&poller->work);
}

void isert_poller_init(struct isert_conn *conn)
{
	conn->poller->conn = conn;
	INIT_WORK(&conn->poller->work, isert_poller_work);
}

static int isert_cq_create(struct isert_conn *conn, u32 entries, struct ib_cq **result)
{
	struct ib_cq_init_attr attr = { .cqe = entries, .comp_vector = conn->poller->comp_vector };
	struct ib_cq *cq = ib_create_cq(conn->device, isert_cq_event, NULL, conn, &attr);

	if (IS_ERR(cq))
		return PTR_ERR(cq);
	*result = cq;
	return 0;
}

/* A flush completes every work request, signalled or not. Leaves nothing if it fails. */
int isert_cqs_create(struct isert_conn *conn, const struct isert_queue_sizes *sizes)
{
	struct isert_poller *poller = conn->poller;
	u32 vectors = clamp_t(u32, conn->device->num_comp_vectors, 1, num_online_cpus());
	int err;

	poller->comp_vector = conn->id % vectors;
	err = isert_cq_create(conn, sizes->sq, &poller->send_cq) ?:
	      isert_cq_create(conn, sizes->rq, &poller->recv_cq) ?:
	      ib_req_notify_cq(poller->recv_cq, IB_CQ_NEXT_COMP);
	if (err)
		isert_cqs_destroy(poller);
	return err;
}

/* They have no QP, and the poller has stopped or never begun. */
void isert_cqs_destroy(struct isert_poller *poller)
{
	if (poller->send_cq)
		ib_destroy_cq(poller->send_cq);
	if (poller->recv_cq)
		ib_destroy_cq(poller->recv_cq);
	poller->send_cq = NULL;
	poller->recv_cq = NULL;
	cancel_work_sync(&poller->work);
}
