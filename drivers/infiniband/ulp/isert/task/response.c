// SPDX-License-Identifier: GPL-2.0
/* What all responses share, and Rejects. */
#include "task/response.h"

/* Queues a response whose data segment is task->text, which is padded with zeroes. */
void isert_queue_with_text(struct isert_task *task, const struct isert_send_ops *ops)
{
	task->send.payload = task->text;
	task->send.payload_len = ALIGN(task->text_len, ISCSI_PAD_LEN);
	isert_sq_queue(task->conn, &task->send, ops);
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

/* In ->build() of each PDU that isert_admit_unexpected() has let pass, before its header. */
void isert_note_unexpected(struct isert_conn *conn)
{
	struct isert_unexpected *unexpected = conn->unexpected;

	WRITE_ONCE(unexpected->last_stat_sn, isert_lio_stat_sn(conn));
	/* Pairs with isert_admit_unexpected(). */
	smp_store_release(&unexpected->built, unexpected->built + 1);
}

static u32 isert_build_unexpected_reject(struct isert_conn *conn, struct isert_send *send)
{
	isert_note_unexpected(conn);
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
bool isert_admit_unexpected(struct isert_conn *conn)
{
	struct isert_unexpected *unexpected = conn->unexpected;
	u32 limit = conn->keys.max_unexpected;

	/* Pairs with isert_note_unexpected(). */
	if (smp_load_acquire(&unexpected->built) == unexpected->queued &&
	    iscsi_sna_gt(isert_lio_exp_stat_sn(conn), READ_ONCE(unexpected->last_stat_sn)))
		unexpected->acknowledged = unexpected->queued;
	if (limit && unexpected->queued - unexpected->acknowledged >= limit - 1)
		return false;
	unexpected->queued++;
	return true;
}

/*
 * For a PDU whose sender expects no answer, and may have posted no buffer for one.
 * Past its MaxOutstandingUnexpectedPDUs, the Reject is left out (RFC 7145, 8.1.2).
 */
void isert_reject_unexpected(struct isert_conn *conn, struct isert_task *task,
			     const struct iscsi_hdr *bhs, u8 reason, const char *why)
{
	isert_note_reject(conn, task, bhs, reason, why);
	if (isert_admit_unexpected(conn))
		isert_sq_queue(conn, &task->send, &isert_unexpected_reject_ops);
	else
		isert_task_put(task);
}
