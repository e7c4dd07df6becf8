// SPDX-License-Identifier: GPL-2.0
/* A connection's QP, sized to the device. With CQs of its own it delays no other's completions. */
#include <linux/dma-mapping.h>
#include <linux/moduleparam.h>
#include <rdma/ib_cm.h>

#include "verbs/cq.h"
#include "verbs/pd.h"
#include "verbs/qp.h"

#define ISERT_MAX_SEND_SGES	8
#define ISERT_MAX_MRS		32

/* A peer that overruns our buffers is told to retry in 0.64 ms, not the default 655. */
#define ISERT_RNR_TIMER		IB_RNR_TIMER_000_64

static unsigned int max_send_wr = ISERT_DEFAULT_SQ;
module_param(max_send_wr, uint, 0644);
MODULE_PARM_DESC(max_send_wr, "Send queue entries of each new connection (default 255, least 16)");

static void isert_qp_event(struct ib_event *event, void *context)
{
	struct isert_conn *conn = context;

	switch (event->event) {
	case IB_EVENT_COMM_EST:
		rdma_notify(conn->cm_id, event->event);
		break;
	case IB_EVENT_QP_FATAL:
	case IB_EVENT_QP_REQ_ERR:
	case IB_EVENT_QP_ACCESS_ERR:
		isert_conn_fail(conn, ISERT_CAUSE_ADAPTER, "the adapter reported: %s",
				ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

static int isert_qp_try_sizes(struct isert_conn *conn)
{
	struct isert_queue_sizes *sizes = &conn->verbs->sizes;
	u32 mrs = min_t(u32, sizes->sq / 4, ISERT_MAX_MRS);
	struct ib_qp_init_attr attr = {
		.event_handler = isert_qp_event,
		.qp_context = conn,
		.sq_sig_type = IB_SIGNAL_REQ_WR,
		.qp_type = IB_QPT_RC,
		.cap = {
			/* rdma_rw adds at least one entry for each context. */
			.max_send_wr = sizes->sq - mrs,
			.max_rdma_ctxs = mrs,
			.max_recv_wr = sizes->rq,
			.max_send_sge = min_t(u32, conn->device->attrs.max_send_sge,
					      ISERT_MAX_SEND_SGES),
			.max_recv_sge = conn->verbs->recv_sges,
		},
	};
	int err = isert_cqs_create(conn, sizes);

	if (err)
		return err;
	attr.send_cq = conn->poller->send_cq;
	attr.recv_cq = conn->poller->recv_cq;
	err = rdma_create_qp(conn->cm_id, conn->verbs->pd, &attr);
	if (err)
		isert_cqs_destroy(conn->poller);
	else
		conn->verbs->qp = conn->cm_id->qp;
	return err;
}

/* The longest scatterlist entry that the device can be given. */
static size_t isert_max_entry_len(struct ib_device *device)
{
	size_t len = ib_dma_max_seg_size(device);

	return ib_uses_virt_dma(device) ? len : min(len, dma_max_mapping_size(device->dma_device));
}

void isert_verbs_init(struct isert_verbs *verbs)
{
	mutex_init(&verbs->lock);
}

int isert_qp_create(struct isert_conn *conn)
{
	struct isert_verbs *verbs = conn->verbs;
	const struct ib_device_attr *limits = &conn->device->attrs;
	struct ib_pd *pd;
	int err;

	/* A PDU with a payload takes two entries. */
	if (limits->max_send_sge < 2 ||
	    !isert_size_queues(&verbs->sizes, READ_ONCE(max_send_wr),
			       min_t(u32, limits->max_qp_wr, limits->max_cqe)))
		return -EOPNOTSUPP;

	verbs->recv_sges = min_t(u32, limits->max_recv_sge, ISERT_MAX_RECV_SGES);
	verbs->max_entry_len = isert_max_entry_len(conn->device);
	verbs->recv_chunk_len = rounddown_pow_of_two(min_t(size_t, verbs->max_entry_len,
							   ISERT_RECV_CHUNK_LEN));
	if (isert_qp_max_segment_len(verbs) < ISERT_LOGIN_TEXT_LEN)
		return -EOPNOTSUPP;

	pd = isert_pd_get(conn->device, conn->port);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	verbs->pd = pd;

	/* Devices refuse some sizes that are within the limits that they report. */
	do {
		err = isert_qp_try_sizes(conn);
	} while (err && isert_shrink_queues(&verbs->sizes));
	return err;
}

int isert_qp_accept(struct isert_conn *conn, struct rdma_conn_param *reply)
{
	int err = rdma_set_min_rnr_timer(conn->cm_id, ISERT_RNR_TIMER) ?:
		  rdma_accept(conn->cm_id, reply);

	conn->verbs->accepted = !err;
	return err;
}

/*
 * Disconnects, and waits until the adapter has given back every work request. One that has
 * failed or is being reset may refuse to flush them. Then they are never heard of again.
 */
void isert_qp_drain(struct isert_conn *conn)
{
	struct ib_qp_attr flush = { .qp_state = IB_QPS_ERR };

	lockdep_assert_held(&conn->verbs->lock);
	if (conn->verbs->accepted) {
		rdma_disconnect(conn->cm_id);
		isert_cqs_await_all(conn->poller);
		if (!ib_modify_qp(conn->verbs->qp, &flush, IB_QP_STATE))
			ib_drain_qp(conn->verbs->qp);
	}
	isert_poller_stop(conn->poller);
}

/* Also takes what a failed isert_qp_create() left. */
void isert_qp_destroy(struct isert_conn *conn)
{
	if (conn->verbs->qp) {
		rdma_destroy_qp(conn->cm_id);
		isert_cqs_destroy(conn->poller);
	}
	if (conn->verbs->pd)
		isert_pd_put(conn->verbs->pd);
}
