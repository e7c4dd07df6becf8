// SPDX-License-Identifier: GPL-2.0
/*
 * Hello, NOP-Out, task management and logout, in the receive context. Each
 * handler takes over the task; the caller keeps the receive buffer.
 */
#include <linux/slab.h>

#include "control.h"
#include "response.h"

static void isert_send_last(struct isert_conn *conn, struct isert_send *send,
			    const struct isert_send_ops *ops)
{
	conn->receiver.stopped = true;
	isert_conn_explain_end(conn);
	isert_sq_queue(conn, send, ops);
}

static u32 isert_build_hello_reply(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_hello *reply = &send->tx->hdr.hello;

	reply->flags = ISER_HELLORPLY | (send->ops->last ? ISERT_HELLO_REJECT : 0);
	reply->versions = ISERT_HELLO_VERSION << 4 | ISERT_HELLO_VERSION;
	reply->read_depth = cpu_to_be16(conn->read_depth);
	return sizeof(*reply);
}

static const struct isert_send_ops isert_hello_ops = {
	.build = isert_build_hello_reply,
};

static const struct isert_send_ops isert_hello_reject_ops = {
	.build = isert_build_hello_reply,
	.last = true,
};

void isert_hello_receive(struct isert_conn *conn, const struct isert_rx *rx)
{
	const struct isert_hello *hello = &isert_rx_hdr(rx)->hello;
	const char *fault = isert_pdu_check_hello(hello, conn->read_depth);
	u32 read_depth = be16_to_cpu(hello->read_depth);

	if (conn->receiver.started) {
		isert_conn_fail(conn, "Hello is not the first message");
	} else if (conn->keys.hello_required == ISERT_DECLARED_NO) {
		isert_conn_fail(conn, "Hello after iSERHelloRequired=No");
	} else if (fault) {
		isert_conn_warn(conn, "refused: %s", fault);
		isert_send_last(conn, &conn->hello, &isert_hello_reject_ops);
	} else {
		if (read_depth < conn->read_depth) {
			WRITE_ONCE(conn->read_depth, read_depth);
			isert_sq_limit_reads(conn, read_depth);
		}
		isert_sq_queue(conn, &conn->hello, &isert_hello_ops);
	}
}

static u32 isert_build_nop_in(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsit_cmd *cmd = task->cmd;

	isert_task_open_window(task);
	cmd->targ_xfer_tag = ISCSI_RESERVED_TAG;
	iscsit_build_nopin_rsp(cmd, conn->lio, (struct iscsi_nopin *)&send->tx->hdr.bhs, true);
	send->payload = cmd->buf_ptr;
	send->payload_len = ALIGN(cmd->buf_ptr_size, ISCSI_PAD_LEN);
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_nop_in_ops = {
	.build = isert_build_nop_in,
	.done = isert_task_sent,
};

static void isert_nop_echo(struct isert_conn *conn, struct isert_task *task,
			   const struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	struct iscsit_cmd *cmd = task->cmd;

	cmd->buf_ptr_size = min(rx->pdu.data_len, conn->params.send_segment_len);
	if (cmd->buf_ptr_size) {
		cmd->buf_ptr = kzalloc(ALIGN(cmd->buf_ptr_size, ISCSI_PAD_LEN),
				       GFP_KERNEL | __GFP_NOWARN);
		if (!cmd->buf_ptr) {
			isert_reject(conn, task, bhs, ISCSI_REASON_BOOKMARK_NO_RESOURCES,
				     "no memory for its ping data");
			return;
		}
		isert_rx_copy_data(rx, 0, cmd->buf_ptr, cmd->buf_ptr_size);
	}
	isert_task_sequence(task, bhs);
	isert_sq_queue(conn, &task->send, &isert_nop_in_ops);
}

void isert_nop_receive(struct isert_conn *conn, struct isert_task *task, const struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	bool wants_reply = bhs->itt != RESERVED_ITT;
	u32 ttt = be32_to_cpu(bhs->ttt);
	const char *fault = NULL;

	if (!(bhs->flags & ISCSI_FLAG_CMD_FINAL))
		fault = "NOP-Out lacks the final bit";
	else if (!wants_reply && !(bhs->opcode & ISCSI_OP_IMMEDIATE))
		fault = "NOP-Out has no task tag, but is not immediate";
	else if (ttt != ISCSI_RESERVED_TAG && (!ttt || ttt > READ_ONCE(conn->watchdog.ping_ttt)))
		fault = "NOP-Out answers no ping of ours";

	if (fault && wants_reply)
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
	else if (fault)
		isert_reject_unexpected(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
	else if (wants_reply)
		isert_nop_echo(conn, task, rx);
	else
		isert_task_free(task);
}

void isert_tmf_receive(struct isert_conn *conn, struct isert_task *task, const struct isert_rx *rx)
{
	struct iscsi_hdr bhs = isert_rx_hdr(rx)->bhs;
	u8 function = bhs.flags & ISCSI_FLAG_TM_FUNC_MASK;

	if (function < ISCSI_TM_FUNC_ABORT_TASK || function > ISCSI_TM_FUNC_TASK_REASSIGN) {
		isert_reject(conn, task, &bhs, ISCSI_REASON_CMD_NOT_SUPPORTED,
			     "unknown task-management function");
		return;
	}

	/* Its turn has come. LIO would also leak a queued function that it refuses. */
	isert_task_sequence(task, &bhs);
	bhs.opcode |= ISCSI_OP_IMMEDIATE;
	iscsit_handle_task_mgt_cmd(conn->lio, task->cmd, (unsigned char *)&bhs);

	/* The function runs in a worker of LIO's, and may abort a write that waits for us. */
	if (!list_empty(&conn->receiver.awaiting))
		isert_conn_kick_watchdog(conn, HZ / 20);
}

static u32 isert_build_logout(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);

	isert_task_open_window(task);
	iscsit_build_logout_rsp(task->cmd, conn->lio, (struct iscsi_logout_rsp *)&send->tx->hdr.bhs);
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_logout_ops = {
	.build = isert_build_logout,
	.done = isert_task_sent,
	.barrier = true,
	.last = true,
};

static const struct isert_send_ops isert_logout_failed_ops = {
	.build = isert_build_logout,
	.done = isert_task_sent,
};

static void isert_logout_count(struct iscsi_tiqn *tiqn, u8 reason)
{
	spin_lock(&tiqn->logout_stats.lock);
	if (reason == ISCSI_LOGOUT_REASON_CLOSE_SESSION)
		tiqn->logout_stats.normal_logouts++;
	else
		tiqn->logout_stats.abnormal_logouts++;
	spin_unlock(&tiqn->logout_stats.lock);
}

/*
 * With one connection and no error recovery, a logout is a response and then an
 * ordinary close. LIO is not told of it beforehand: it would no longer wait for
 * this session's commands before a new login, or before freeing the portal group.
 */
void isert_logout_receive(struct isert_conn *conn, struct isert_task *task,
			  const struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	const struct iscsi_logout *req = (const void *)bhs;
	struct iscsit_cmd *cmd = task->cmd;

	cmd->logout_reason = req->flags & ISCSI_FLAG_LOGOUT_REASON_MASK;
	if (cmd->logout_reason > ISCSI_LOGOUT_REASON_RECOVERY) {
		isert_reject(conn, task, bhs, ISCSI_REASON_BOOKMARK_INVALID, "unknown logout reason");
		return;
	}

	if (cmd->logout_reason == ISCSI_LOGOUT_REASON_RECOVERY)
		cmd->logout_response = ISCSI_LOGOUT_RECOVERY_UNSUPPORTED;
	else if (cmd->logout_reason == ISCSI_LOGOUT_REASON_CLOSE_CONNECTION &&
		 be16_to_cpu(req->cid) != conn->lio->cid)
		cmd->logout_response = ISCSI_LOGOUT_CID_NOT_FOUND;

	if (!conn->params.discovery)
		isert_logout_count(conn->lio->tpg->tpg_tiqn, cmd->logout_reason);
	isert_task_sequence(task, bhs);
	if (cmd->logout_response != ISCSI_LOGOUT_SUCCESS) {
		isert_sq_queue(conn, &task->send, &isert_logout_failed_ops);
		return;
	}
	isert_send_last(conn, &task->send, &isert_logout_ops);
}
