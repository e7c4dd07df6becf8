// SPDX-License-Identifier: GPL-2.0
/* What all responses share, and Rejects. */
#include "task/response.h"

/* In ->build(): makes task->text, which is padded with zeroes, the data segment. */
void isert_attach_text(struct isert_task *task)
{
	hton24(task->send.tx->hdr.bhs.dlength, task->text_len);
	task->send.payload = task->text;
	task->send.payload_len = ALIGN(task->text_len, ISCSI_PAD_LEN);
}

static u32 isert_build_reject(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_reject *reject = isert_build_response(conn, task, ISCSI_OP_REJECT);

	reject->reason = task->result;
	hton24(reject->dlength, sizeof(task->rejected));
	memcpy(send->tx->data, &task->rejected, sizeof(task->rejected));
	return ISERT_HDR_LEN + sizeof(task->rejected);
}

static const struct isert_send_ops isert_reject_ops = {
	.build = isert_build_reject,
	.done = isert_task_sent,
};

static u32 isert_build_unexpected_reject(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_rejects *rejects = conn->rejects;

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
	task->itt = RESERVED_ITT;
	task->result = reason;
	task->rejected = *bhs;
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
	struct isert_rejects *rejects = conn->rejects;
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
		isert_task_put(task);
		return;
	}
	conn->rejects->queued++;
	isert_sq_queue(conn, &task->send, &isert_unexpected_reject_ops);
}
