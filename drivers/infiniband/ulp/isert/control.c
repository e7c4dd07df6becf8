// SPDX-License-Identifier: GPL-2.0
/*
 * Hello, NOP-Out, task management and logout, in the receive context. Each
 * handler takes over the task; the caller keeps the receive buffer.
 */
#include <linux/slab.h>

#include "control.h"
#include "fabric.h"
#include "response.h"
#include "submit.h"
#include "write.h"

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
	struct iscsi_nopin *reply = isert_build_response(conn, task, ISCSI_OP_NOOP_IN);

	reply->ttt = cpu_to_be32(ISCSI_RESERVED_TAG);
	isert_attach_text(task);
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

	task->text_len = min(rx->pdu.data_len, conn->params.send_segment_len);
	task->text = kzalloc(ALIGN(task->text_len, ISCSI_PAD_LEN), GFP_KERNEL | __GFP_NOWARN);
	if (!task->text) {
		isert_reject(conn, task, bhs, ISCSI_REASON_BOOKMARK_NO_RESOURCES,
			     "no memory for its ping data");
		return;
	}
	isert_rx_copy_data(rx, 0, task->text, task->text_len);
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
		isert_task_put(task);
}

static void isert_tmf_start(struct isert_task *task, const struct iscsi_tm *req, u8 function)
{
	static const u8 core_function[] = {
		[ISCSI_TM_FUNC_ABORT_TASK] = TMR_ABORT_TASK,
		[ISCSI_TM_FUNC_ABORT_TASK_SET] = TMR_ABORT_TASK_SET,
		[ISCSI_TM_FUNC_CLEAR_ACA] = TMR_CLEAR_ACA,
		[ISCSI_TM_FUNC_CLEAR_TASK_SET] = TMR_CLEAR_TASK_SET,
		[ISCSI_TM_FUNC_LOGICAL_UNIT_RESET] = TMR_LUN_RESET,
		[ISCSI_TM_FUNC_TARGET_WARM_RESET] = TMR_TARGET_WARM_RESET,
		[ISCSI_TM_FUNC_TARGET_COLD_RESET] = TMR_TARGET_COLD_RESET,
	};
	struct se_cmd *se_cmd = &task->se_cmd;

	if (function == ISCSI_TM_FUNC_TASK_REASSIGN) {
		isert_fabric_refuse_tmf(task, ISCSI_TMF_RSP_NO_FAILOVER);
	} else if (core_tmr_alloc_req(se_cmd, NULL, core_function[function], GFP_KERNEL)) {
		isert_fabric_refuse_tmf(task, ISCSI_TMF_RSP_REJECTED);
	} else if (transport_lookup_tmr_lun(se_cmd)) {
		isert_fabric_refuse_tmf(task, ISCSI_TMF_RSP_NO_LUN);
	} else {
		se_cmd->se_tmr_req->ref_task_tag = (__force u32)req->rtt;
		isert_submit_queue(task->conn, task);
	}
}

void isert_tmf_receive(struct isert_conn *conn, struct isert_task *task, const struct isert_rx *rx)
{
	struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	u8 function = bhs->flags & ISCSI_FLAG_TM_FUNC_MASK;

	if (function < ISCSI_TM_FUNC_ABORT_TASK || function > ISCSI_TM_FUNC_TASK_REASSIGN) {
		isert_reject(conn, task, bhs, ISCSI_REASON_CMD_NOT_SUPPORTED,
			     "unknown task-management function");
		return;
	}
	if ((bhs->opcode & ISCSI_OP_IMMEDIATE) && !isert_task_reserve_extra(task)) {
		isert_reject(conn, task, bhs, ISCSI_REASON_IMM_CMD_REJECT,
			     "too many task-management functions at once");
		return;
	}

	isert_write_flush_refusals(conn);
	isert_task_sequence(task, bhs);
	task->expected_len = 0;
	isert_fabric_init(task, &bhs->lun, DMA_NONE, TCM_SIMPLE_TAG);
	isert_tmf_start(task, (struct iscsi_tm *)bhs, function);
}

static u32 isert_build_logout(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_logout_rsp *rsp = isert_build_response(conn, task, ISCSI_OP_LOGOUT_RSP);

	rsp->response = task->result;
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
	u8 reason = req->flags & ISCSI_FLAG_LOGOUT_REASON_MASK;

	if (reason > ISCSI_LOGOUT_REASON_RECOVERY) {
		isert_reject(conn, task, bhs, ISCSI_REASON_BOOKMARK_INVALID,
			     "unknown logout reason");
		return;
	}

	if (reason == ISCSI_LOGOUT_REASON_RECOVERY)
		task->result = ISCSI_LOGOUT_RECOVERY_UNSUPPORTED;
	else if (reason == ISCSI_LOGOUT_REASON_CLOSE_CONNECTION &&
		 be16_to_cpu(req->cid) != conn->lio->cid)
		task->result = ISCSI_LOGOUT_CID_NOT_FOUND;
	else
		task->result = ISCSI_LOGOUT_SUCCESS;

	if (!conn->params.discovery)
		isert_logout_count(conn->lio->tpg->tpg_tiqn, reason);
	isert_task_sequence(task, bhs);
	if (task->result == ISCSI_LOGOUT_SUCCESS)
		isert_send_last(conn, &task->send, &isert_logout_ops);
	else
		isert_sq_queue(conn, &task->send, &isert_logout_failed_ops);
}
