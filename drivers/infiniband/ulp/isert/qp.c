// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's PD, CQ and QP, sized to the device. Nothing is shared: with a
 * CQ of its own a connection delays no other's completions, and with a PD of
 * its own no other peer can use the keys of its iWARP read buffers.
 */
#include <linux/dma-mapping.h>
#include <linux/moduleparam.h>

#include "conn.h"
#include "qp.h"

#define ISERT_MAX_SEND_SGES	8
#define ISERT_MAX_MRS		32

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
		isert_conn_fail(conn, "the adapter reported: %s", ib_event_msg(event->event));
		break;
	default:
		break;
	}
}

static int isert_qp_try_sizes(struct isert_conn *conn)
{
	struct isert_queue_sizes *sizes = &conn->sizes;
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
			.max_recv_sge = conn->recv_sges,
		},
	};
	struct ib_cq *cq;
	int err;

	/* A flush completes every work request, signalled or not. */
	cq = ib_alloc_cq_any(conn->device, conn, sizes->sq + sizes->rq, IB_POLL_WORKQUEUE);
	if (IS_ERR(cq))
		return PTR_ERR(cq);

	/*
	 * Poll among the workers that the commands and LIO's completions run in. From
	 * ib_core's high-priority pool, each batch would have to wake one of those.
	 */
	cq->comp_wq = isert_io_wq;

	attr.send_cq = cq;
	attr.recv_cq = cq;
	err = rdma_create_qp(conn->cm_id, conn->pd, &attr);
	if (err) {
		ib_free_cq(cq);
		return err;
	}

	conn->cq = cq;
	conn->qp = conn->cm_id->qp;
	conn->comp_vector = cq->comp_vector;
	return 0;
}

/* The longest scatterlist entry that the device can be given. */
static size_t isert_max_entry_len(struct ib_device *device)
{
	size_t len = ib_dma_max_seg_size(device);

	return ib_uses_virt_dma(device) ? len : min(len, dma_max_mapping_size(device->dma_device));
}

int isert_qp_create(struct isert_conn *conn)
{
	const struct ib_device_attr *limits = &conn->device->attrs;
	struct ib_pd *pd;
	int err;

	/* A PDU with a payload takes two entries. */
	if (limits->max_send_sge < 2 ||
	    !isert_size_queues(&conn->sizes, READ_ONCE(max_send_wr), limits->max_qp_wr,
			       limits->max_cqe))
		return -EOPNOTSUPP;

	conn->recv_sges = min_t(u32, limits->max_recv_sge, ISERT_MAX_RECV_SGES);
	conn->max_entry_len = isert_max_entry_len(conn->device);
	conn->rx_chunk_len = rounddown_pow_of_two(min_t(size_t, conn->max_entry_len,
							ISERT_RX_CHUNK_LEN));
	if (isert_max_segment_len(conn->recv_sges, conn->rx_chunk_len) < ISERT_LOGIN_TEXT_LEN)
		return -EOPNOTSUPP;

	pd = ib_alloc_pd(conn->device, 0);
	if (IS_ERR(pd))
		return PTR_ERR(pd);
	conn->pd = pd;

	/* Devices refuse some sizes that are within the limits that they report. */
	do {
		err = isert_qp_try_sizes(conn);
	} while (err && isert_shrink_queues(&conn->sizes));
	return err;
}

/* Also takes what a failed isert_qp_create() left. */
void isert_qp_destroy(struct isert_conn *conn)
{
	if (conn->qp) {
		rdma_destroy_qp(conn->cm_id);
		ib_free_cq(conn->cq);
	}
	if (conn->pd)
		ib_dealloc_pd(conn->pd);
}
