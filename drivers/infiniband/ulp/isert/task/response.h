/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RESPONSE_H
#define ISERT_RESPONSE_H

#include "task/window.h"

/* PDUs that count against MaxOutstandingUnexpectedPDUs. */
struct isert_unexpected {
	u32 queued;			/* by the receive context */
	u32 acknowledged;
	u32 built;			/* by the post work */
	u32 last_stat_sn;
};

/* In ->build(): starts a PDU that takes no StatSN. All keep these fields in the same place. */
static inline void *isert_build_header(struct isert_conn *conn, struct isert_send *send, u8 opcode,
				       itt_t itt)
{
	struct iscsi_nopin *bhs = (struct iscsi_nopin *)&send->tx->hdr.bhs;
	u32 max_cmd_sn = isert_window_tell(conn);

	lockdep_assert_held(&conn->sq->lock);
	bhs->opcode = opcode;
	bhs->flags = ISCSI_FLAG_CMD_FINAL;
	bhs->itt = itt;
	bhs->statsn = cpu_to_be32(isert_lio_stat_sn(conn));
	bhs->exp_cmdsn = cpu_to_be32(isert_lio_exp_cmd_sn(conn));
	bhs->max_cmdsn = cpu_to_be32(max_cmd_sn);
	return bhs;
}

/* In ->build(): starts the response that ends a task. Returns its basic header. */
static inline void *isert_build_response(struct isert_conn *conn, struct isert_task *task,
					 u8 opcode)
{
	void *bhs;

	isert_window_release(conn, task);
	bhs = isert_build_header(conn, &task->send, opcode, task->itt);
	isert_lio_advance_stat_sn(conn);
	return bhs;
}

void isert_queue_with_text(struct isert_task *task, const struct isert_send_ops *ops);
bool isert_admit_unexpected(struct isert_conn *conn);
void isert_note_unexpected(struct isert_conn *conn);
void isert_reject(struct isert_conn *conn, struct isert_task *task, const struct iscsi_hdr *bhs,
		  u8 reason, const char *why);
void isert_reject_unexpected(struct isert_conn *conn, struct isert_task *task,
			     const struct iscsi_hdr *bhs, u8 reason, const char *why);

#endif /* ISERT_RESPONSE_H */
