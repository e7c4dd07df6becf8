// SPDX-License-Identifier: GPL-2.0
/*
 * SCSI Responses with their data, task-management responses, and Rejects.
 *
 * LIO's callbacks only queue the task, and always succeed: LIO would answer an
 * error by repeating the call. On a closed connection the queue goes nowhere,
 * and isert_tasks_reap() frees the task.
 */
#include <compat.h>
#include <trace/events/isert.h>

#include "pi.h"
#include "response.h"

static u32 isert_build_sense(struct isert_tx *tx, const struct se_cmd *se_cmd)
{
	u32 sense_len = min_t(u32, se_cmd->scsi_sense_length, TRANSPORT_SENSE_BUFFER);
	u32 len = sizeof(__be16) + sense_len;

	BUILD_BUG_ON(sizeof(tx->data) < ALIGN(ISCSI_SENSE_BUFFER_LEN, ISCSI_PAD_LEN));
	memset(tx->data, 0, sizeof(tx->data));
	put_unaligned_be16(sense_len, tx->data);
	memcpy(tx->data + sizeof(__be16), se_cmd->sense_buffer, sense_len);
	hton24(tx->hdr.bhs.dlength, len);
	return ALIGN(len, ISCSI_PAD_LEN);
}

static u32 isert_build_status(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsit_cmd *cmd = task->cmd;

	isert_task_unlink(task);
	isert_task_return_lent(conn, task);
	iscsit_build_rsp_pdu(cmd, conn->lio, true, (struct iscsi_scsi_rsp *)&send->tx->hdr.bhs);
	send->invalidate = task->has_stag && conn->remote_invalidation;
	send->wr.ex.invalidate_rkey = task->rw.rkey;

	if (cmd->se_cmd.se_cmd_flags & (SCF_TRANSPORT_TASK_SENSE | SCF_EMULATED_TASK_SENSE))
		return ISERT_HDR_LEN + isert_build_sense(send->tx, &cmd->se_cmd);
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_status_ops = {
	.build = isert_build_status,
	.done = isert_task_sent,
};

int isert_queue_status(struct iscsit_conn *lio, struct iscsit_cmd *cmd)
{
	struct isert_conn *conn = lio->context;

	trace_isert_task_respond(conn->id, cmd->init_task_tag, 0);
	isert_sq_queue(conn, &isert_task_of(conn, cmd)->send, &isert_status_ops);
	return 0;
}

int isert_queue_data_in(struct iscsit_conn *lio, struct iscsit_cmd *cmd)
{
	struct isert_conn *conn = lio->context;
	struct isert_task *task = isert_task_of(conn, cmd);
	struct scatterlist *sg = cmd->se_cmd.t_data_sg;
	u32 len = cmd->se_cmd.data_length;

	if (unlikely(task->wire.sg)) {
		len = isert_pi_interleave(task);
		sg = task->wire.sg;
	}

	/* The iSER header gives no length for the initiator's buffer; only the command does. */
	len = min(len, task->expected_len);
	if (likely(len)) {
		task->rw.next = (struct isert_cursor){ sg };
		task->rw.left = len;
		task->rw.dir = DMA_TO_DEVICE;
		task->send.rw = &task->rw;
		atomic_long_add(len, &lio->sess->tx_data_octets);
		atomic64_add(len, &conn->stats.read_bytes);
	}
	trace_isert_task_respond(conn->id, cmd->init_task_tag, len);
	isert_sq_queue(conn, &task->send, &isert_status_ops);
	return 0;
}

static u32 isert_build_tmf_response(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);

	isert_task_unlink(task);
	isert_task_open_window(task);
	iscsit_build_task_mgt_rsp(task->cmd, conn->lio, (struct iscsi_tm_rsp *)&send->tx->hdr.bhs);
	return ISERT_HDR_LEN;
}

/* On this response the initiator withdraws the buffers of the tasks that it names. */
static const struct isert_send_ops isert_tmf_ops = {
	.build = isert_build_tmf_response,
	.done = isert_task_sent,
	.barrier = true,
};

static u32 isert_build_reject(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);

	isert_task_unlink(task);
	isert_task_open_window(task);
	iscsit_build_reject(task->cmd, conn->lio, (struct iscsi_reject *)&send->tx->hdr.bhs);
	memcpy(send->tx->data, task->cmd->pdu, ISCSI_HDR_LEN);
	return ISERT_HDR_LEN + ISCSI_HDR_LEN;
}

static const struct isert_send_ops isert_reject_ops = {
	.build = isert_build_reject,
	.done = isert_task_sent,
};

static u32 isert_build_unexpected_reject(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_unexpected *rejects = &conn->rejects;

	WRITE_ONCE(rejects->last_stat_sn, conn->lio->stat_sn);
	/* Pairs with isert_may_send_unexpected(). */
	smp_store_release(&rejects->built, rejects->built + 1);
	return isert_build_reject(conn, send);
}

static const struct isert_send_ops isert_unexpected_reject_ops = {
	.build = isert_build_unexpected_reject,
	.done = isert_task_sent,
};

static void isert_note_reject(struct isert_conn *conn, struct isert_task *task,
			      const struct iscsi_hdr *bhs, u8 reason, const char *why)
{
	isert_conn_warn(conn, "rejected a PDU with opcode %#04x: %s",
			bhs->opcode & ISCSI_OPCODE_MASK, why);
	memcpy(task->cmd->pdu, bhs, ISCSI_HDR_LEN);
	task->cmd->reject_reason = reason;
}

/* Answers a request with a Reject. Its CmdSN does not count as received (RFC 7143, 7.3). */
void isert_reject(struct isert_conn *conn, struct isert_task *task, const struct iscsi_hdr *bhs,
		  u8 reason, const char *why)
{
	isert_note_reject(conn, task, bhs, reason, why);
	isert_sq_queue(conn, &task->send, &isert_reject_ops);
}

/* An unexpected PDU counts until ExpStatSN passes it. One is kept for the keepalive. */
static bool isert_may_send_unexpected(struct isert_conn *conn)
{
	struct isert_unexpected *rejects = &conn->rejects;
	u32 limit = conn->keys.max_unexpected;

	/* Pairs with isert_build_unexpected_reject(). */
	if (smp_load_acquire(&rejects->built) == rejects->queued &&
	    iscsi_sna_gt(conn->lio->exp_statsn, READ_ONCE(rejects->last_stat_sn)))
		rejects->acknowledged = rejects->queued;
	return !limit || rejects->queued - rejects->acknowledged < limit - 1;
}

/*
 * For a PDU whose sender expects no answer, and may have posted no buffer for one.
 * Past its MaxOutstandingUnexpectedPDUs, the Reject is left out (RFC 7145, 8.1.2).
 */
void isert_reject_unexpected(struct isert_conn *conn, struct isert_task *task,
			     const struct iscsi_hdr *bhs, u8 reason, const char *why)
{
	isert_note_reject(conn, task, bhs, reason, why);
	if (!isert_may_send_unexpected(conn)) {
		isert_task_free(task);
		return;
	}
	conn->rejects.queued++;
	isert_sq_queue(conn, &task->send, &isert_unexpected_reject_ops);
}

/* In LIO's transmit thread. */
int isert_response_queue(struct iscsit_conn *lio, struct iscsit_cmd *cmd, int state)
{
	struct isert_conn *conn = lio->context;
	struct isert_task *task = isert_task_of(conn, cmd);

	switch (state) {
	case ISTATE_SEND_STATUS:
		return isert_queue_status(lio, cmd);
	case ISTATE_SEND_TASKMGTRSP:
		isert_sq_queue(conn, &task->send, &isert_tmf_ops);
		return 0;
	case ISTATE_SEND_REJECT:
		isert_reject(conn, task, cmd->buf_ptr, cmd->reject_reason,
			     "LIO found it invalid, or had no memory for it");
		return 0;
	default:
		WARN_ONCE(true, "unexpected response state %d\n", state);
		return -EINVAL;
	}
}
