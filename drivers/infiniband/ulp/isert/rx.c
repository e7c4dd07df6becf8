// SPDX-License-Identifier: GPL-2.0
/*
 * The receive context, which checks a connection's PDUs, puts them in CmdSN order,
 * and hands each to its handler. It waits only for memory.
 *
 * It runs as a work item, so that PDUs gather into batches. While they come in ones
 * and twos there is little to gather, and the CQ's poller runs it in place.
 */
#include <trace/events/isert.h>

#include "command.h"
#include "control.h"
#include "response.h"
#include "rx.h"
#include "submit.h"
#include "text.h"
#include "write.h"

/* PDUs in one run. Then the backend and the responses get their turn. */
#define ISERT_RX_BATCH	32

/* For a PDU that no response need follow, and whose buffer the window does not account for. */
static void isert_rx_repost(struct isert_conn *conn, struct isert_rx *rx)
{
	isert_rq_release(&conn->rq, rx);
	isert_conn_kick_post(conn);
}

static void isert_rx_hold(struct isert_conn *conn, struct isert_rx *rx)
{
	rx->node.next = conn->receiver.early;
	conn->receiver.early = &rx->node;
}

/* ExpCmdSN has moved: gives the held PDUs another look, in the order that they came. */
static void isert_rx_replay(struct isert_conn *conn)
{
	struct llist_node *node, *next;

	llist_for_each_safe(node, next, conn->receiver.early)
		isert_fifo_put_back(&conn->rq.arrived, node);
	conn->receiver.early = NULL;
}

static bool isert_rx_is_held(struct isert_conn *conn, itt_t itt)
{
	struct isert_rx *rx;

	llist_for_each_entry(rx, conn->receiver.early, node)
		if (isert_rx_hdr(rx)->bhs.itt == itt)
			return true;
	return false;
}

/* Returns false if the Data-Out belongs to no command. */
static bool isert_rx_data_out(struct isert_conn *conn, struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;

	if (!isert_write_data_out(conn, rx)) {
		if (isert_rx_is_held(conn, bhs->itt)) {
			isert_rx_hold(conn, rx);
			return true;
		}
		if (!conn->receiver.stray_bursts)
			return false;
		if (bhs->flags & ISCSI_FLAG_CMD_FINAL)
			conn->receiver.stray_bursts--;
	}
	isert_rx_repost(conn, rx);
	return true;
}

/* Returns whether the PDU's turn has come. If not, it has been held back or dropped. */
static bool isert_rx_in_order(struct isert_conn *conn, struct isert_rx *rx)
{
	u32 cmd_sn = be32_to_cpu(((struct iscsi_scsi_req *)&isert_rx_hdr(rx)->bhs)->cmdsn);
	struct iscsit_session *sess = conn->lio->sess;
	u32 max_cmd_sn = atomic_read(&sess->max_cmd_sn);

	switch (isert_pdu_order(cmd_sn, sess->exp_cmd_sn, max_cmd_sn)) {
	case ISERT_ORDER_NEXT:
		return true;
	case ISERT_ORDER_EARLY:
		isert_rx_hold(conn, rx);
		return false;
	default:
		isert_conn_warn(conn, "ignored a command: CmdSN %u is outside the window %u to %u",
				cmd_sn, sess->exp_cmd_sn, max_cmd_sn);
		isert_rx_repost(conn, rx);
		return false;
	}
}

static void isert_rx_dispatch_control(struct isert_conn *conn, struct isert_task *task,
				      const struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	u8 opcode = rx->pdu.opcode;

	if (conn->params.discovery && opcode != ISCSI_OP_TEXT && opcode != ISCSI_OP_LOGOUT) {
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR,
			     "a discovery session takes only Text and Logout");
		return;
	}

	switch (opcode) {
	case ISCSI_OP_NOOP_OUT:
		isert_nop_receive(conn, task, rx);
		break;
	case ISCSI_OP_SCSI_TMFUNC:
		isert_tmf_receive(conn, task, rx);
		break;
	case ISCSI_OP_TEXT:
		isert_text_receive(conn, task, rx);
		break;
	case ISCSI_OP_LOGOUT:
		isert_logout_receive(conn, task, rx);
		break;
	case ISCSI_OP_SCSI_DATA_OUT:
		isert_reject_unexpected(conn, task, bhs, ISCSI_REASON_BOOKMARK_INVALID,
					"Data-Out belongs to no write that expects any");
		break;
	case ISCSI_OP_LOGIN:
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR,
			     "Login Request after the login");
		break;
	case ISCSI_OP_SNACK:
		isert_reject_unexpected(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR,
					"iSER has no SNACK");
		break;
	default:
		isert_reject_unexpected(conn, task, bhs, ISCSI_REASON_CMD_NOT_SUPPORTED,
					"unknown opcode");
	}
}

/* Returns false, and leaves @rx to the caller, if it must wait for a task. */
static bool isert_rx_dispatch(struct isert_conn *conn, struct isert_rx *rx)
{
	struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	bool sequenced = isert_pdu_takes_cmd_sn(bhs);
	struct isert_task *task;

	conn->lio->exp_statsn = be32_to_cpu(bhs->exp_statsn);
	if (sequenced ? !isert_rx_in_order(conn, rx) :
			rx->pdu.opcode == ISCSI_OP_SCSI_DATA_OUT && isert_rx_data_out(conn, rx))
		return true;

	task = isert_task_get(conn);
	if (unlikely(!task))
		return false;

	if (likely(rx->pdu.opcode == ISCSI_OP_SCSI_CMD && !conn->params.discovery)) {
		isert_command_receive(conn, task, rx);
	} else {
		isert_rx_dispatch_control(conn, task, rx);
		isert_rx_repost(conn, rx);
	}
	if (unlikely(conn->receiver.early) && sequenced)
		isert_rx_replay(conn);
	return true;
}

/* Likewise. */
static bool isert_rx_handle(struct isert_conn *conn, struct isert_rx *rx)
{
	const char *fault = isert_pdu_parse(&rx->pdu, isert_rx_hdr(rx), rx->received,
					    conn->params.recv_segment_len);

	if (unlikely(fault)) {
		isert_conn_fail(conn, "%s", fault);
		return true;
	}

	if (unlikely(rx->pdu.hello)) {
		isert_hello_receive(conn, rx);
		WRITE_ONCE(conn->receiver.started, true);
		isert_rx_repost(conn, rx);
		return true;
	}
	if (unlikely(!conn->receiver.started)) {
		if (conn->keys.hello_required == ISERT_DECLARED_YES) {
			isert_conn_fail(conn, "the first message is not the required Hello");
			return true;
		}
		WRITE_ONCE(conn->receiver.started, true);
	}

	trace_isert_pdu_receive(conn->id, &isert_rx_hdr(rx)->bhs);
	return isert_rx_dispatch(conn, rx);
}

/* Returns how many PDUs it has handled, or -1 if it has had to leave some. */
static int isert_rx_batch(struct isert_conn *conn)
{
	int count;

	for (count = 0; count < ISERT_RX_BATCH; count++) {
		struct isert_rx *rx;

		if (unlikely(isert_conn_closing(conn) || conn->receiver.stopped))
			return -1;
		rx = isert_rq_pop(&conn->rq);
		if (!rx)
			break;
		if (unlikely(!isert_rx_handle(conn, rx))) {
			isert_fifo_put_back(&conn->rq.arrived, &rx->node);
			WRITE_ONCE(conn->stats.tag_waits, conn->stats.tag_waits + 1);
			return -1;
		}
	}
	return count;
}

static void isert_rx_serve(struct isert_conn *conn)
{
	struct isert_receiver *receiver = &conn->receiver;
	int count = isert_rx_batch(conn);

	if (count > 0)
		WRITE_ONCE(receiver->burst, READ_ONCE(receiver->burst) + count);

	if (!llist_empty(&conn->ready.in)) {
		if (count == ISERT_RX_BATCH)
			isert_submit_kick_elsewhere(conn);
		else
			isert_submit_kick(conn);
	}
	if (count == ISERT_RX_BATCH)
		isert_conn_kick_rx(conn);
	if (unlikely(!list_empty(&receiver->awaiting)))
		isert_write_sweep(conn, count >= 0 && count < ISERT_RX_BATCH);

	/* A command's buffer can wait for the response, but leaves less room for a burst. */
	if (isert_credit_used(&conn->rq.posted) < 2 * ISERT_SPARE_RECVS)
		isert_conn_kick_post(conn);
}

static void isert_rx_run(struct isert_conn *conn)
{
	mutex_lock(&conn->receiver.lock);
	if (likely(!isert_conn_closing(conn)))
		isert_rx_serve(conn);
	mutex_unlock(&conn->receiver.lock);
}

static void isert_rx_work(struct work_struct *work)
{
	isert_rx_run(container_of(work, struct isert_conn, rx_work));
}

static void isert_rx_notify(struct isert_conn *conn)
{
	struct isert_receiver *receiver = &conn->receiver;
	u32 burst = READ_ONCE(receiver->burst);

	/* A new burst is expected to be like the last. A race costs only a wrong guess. */
	if (llist_empty(&conn->ready.in))
		WRITE_ONCE(receiver->burst, 0);
	if (burst < ISERT_MIN_BATCH)
		isert_rx_run(conn);
	else
		isert_conn_kick_rx(conn);
}

void isert_rx_init(struct isert_conn *conn)
{
	mutex_init(&conn->receiver.lock);
	INIT_LIST_HEAD(&conn->receiver.awaiting);
	INIT_WORK(&conn->rx_work, isert_rx_work);
	conn->rq.notify = isert_rx_notify;
}
