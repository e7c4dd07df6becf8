// SPDX-License-Identifier: GPL-2.0
/*
 * Hello, and pings in both directions. The handlers run in the receive context. Each
 * takes over the task; the caller keeps the receive buffer.
 */
#include <linux/slab.h>

#include "request/control.h"
#include "task/response.h"

static u32 isert_build_hello_reply(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_hello *reply = &send->tx->hdr.hello;

	reply->flags = ISER_HELLORPLY | (send->ops->last ? ISERT_HELLO_REJECT : 0);
	reply->versions = ISERT_HELLO_VERSION << 4 | ISERT_HELLO_VERSION;
	reply->read_depth = cpu_to_be16(conn->sq->read_depth);
	return sizeof(*reply);
}

static const struct isert_send_ops isert_hello_ops = {
	.build = isert_build_hello_reply,
};

static const struct isert_send_ops isert_hello_reject_ops = {
	.build = isert_build_hello_reply,
	.last = true,
};

void isert_hello_receive(struct isert_conn *conn, const struct isert_recv *recv)
{
	const struct isert_hello *hello = &isert_recv_hdr(recv)->hello;
	const char *fault = isert_pdu_check_hello(hello, conn->sq->read_depth);
	u32 read_depth = be16_to_cpu(hello->read_depth);

	if (conn->control->greeted) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "Hello is not the first message");
	} else if (conn->keys.hello_required == ISERT_DECLARED_NO) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "Hello after iSERHelloRequired=No");
	} else if (fault) {
		isert_conn_warn(conn, "refused: %s", fault);
		conn->control->refused = true;
		isert_conn_explain_end(conn, ISERT_CAUSE_PROTOCOL, "%s", fault);
		isert_sq_queue(conn, &conn->control->hello, &isert_hello_reject_ops);
	} else {
		conn->keys.said_hello = true;
		if (read_depth < conn->sq->read_depth)
			isert_sq_limit_reads(conn, read_depth);
		isert_sq_queue(conn, &conn->control->hello, &isert_hello_ops);
	}
	WRITE_ONCE(conn->control->greeted, true);
}

/* For a first message that is no Hello. Returns false, having failed @conn, if it had to be. */
bool isert_hello_forgo(struct isert_conn *conn)
{
	if (conn->keys.hello_required == ISERT_DECLARED_YES) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL,
				"the first message is not the required Hello");
		return false;
	}
	WRITE_ONCE(conn->control->greeted, true);
	return true;
}

static u32 isert_build_nop_in(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_nopin *reply = isert_build_response(conn, task, ISCSI_OP_NOOP_IN);

	reply->ttt = cpu_to_be32(ISCSI_RESERVED_TAG);
	hton24(reply->dlength, task->text_len);
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_nop_in_ops = {
	.build = isert_build_nop_in,
	.done = isert_task_sent,
};

static void isert_nop_echo(struct isert_conn *conn, struct isert_task *task,
			   const struct isert_recv *recv)
{
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;

	task->text_len = min(recv->pdu.data_len, conn->params.send_segment_len);
	if (!isert_task_alloc_text(task)) {
		isert_reject(conn, task, bhs, ISCSI_REASON_BOOKMARK_NO_RESOURCES,
			     "no memory for its ping data");
		return;
	}
	isert_recv_copy_data(recv, 0, task->text, task->text_len);
	isert_window_accept(task, bhs);
	isert_queue_with_text(task, &isert_nop_in_ops);
}

void isert_nop_receive(struct isert_conn *conn, struct isert_task *task,
		       const struct isert_recv *recv)
{
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	bool wants_reply = bhs->itt != RESERVED_ITT;
	u32 ttt = be32_to_cpu(bhs->ttt);
	const char *fault = NULL;

	if (!(bhs->flags & ISCSI_FLAG_CMD_FINAL))
		fault = "NOP-Out lacks the final bit";
	else if (!wants_reply && !(bhs->opcode & ISCSI_OP_IMMEDIATE))
		fault = "NOP-Out has no task tag, but is not immediate";
	else if (ttt != ISCSI_RESERVED_TAG && (!ttt || ttt > READ_ONCE(conn->control->ping_ttt)))
		fault = "NOP-Out answers no ping of ours";

	if (fault && wants_reply)
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
	else if (fault)
		isert_reject_unexpected(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
	else if (wants_reply)
		isert_nop_echo(conn, task, recv);
	else
		isert_task_put(task);
}

static u32 isert_build_ping(struct isert_conn *conn, struct isert_send *send)
{
	struct iscsi_nopin *ping = isert_build_header(conn, send, ISCSI_OP_NOOP_IN, RESERVED_ITT);

	ping->ttt = cpu_to_be32(conn->control->ping_ttt);
	return ISERT_HDR_LEN;
}

static void isert_ping_sent(struct isert_conn *conn, struct isert_send *send)
{
	/* Hands the send back to isert_ping_is_busy(). */
	smp_store_release(&conn->control->ping_busy, false);
}

static const struct isert_send_ops isert_ping_ops = {
	.build = isert_build_ping,
	.done = isert_ping_sent,
};

/* For the watchdog, unless isert_ping_is_busy(). */
void isert_ping_send(struct isert_conn *conn)
{
	struct isert_control *control = conn->control;

	control->ping_busy = true;
	WRITE_ONCE(control->ping_ttt, control->ping_ttt + 1);
	isert_sq_queue(conn, &control->ping, &isert_ping_ops);
}

int isert_control_start(struct isert_conn *conn)
{
	return isert_send_init(conn, &conn->control->hello) ?:
	       isert_send_init(conn, &conn->control->ping);
}
