/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SEQUENCE_H
#define ISERT_SEQUENCE_H

#include <linux/bitmap.h>

#include "task/window.h"

/* A power of two. */
#define ISERT_SKIP_SPAN	1024

static_assert(ISERT_SKIP_SPAN > ISERT_MAX_RQ, "wider than any window");

/* The receive context's own. */
struct isert_sequencer {
	struct llist_node *early;	/* PDUs ahead of ExpCmdSN, newest first */
	u32 skips;
	DECLARE_BITMAP(skipped, ISERT_SKIP_SPAN);	/* aborted CmdSNs ahead of ExpCmdSN */
};

static inline u32 isert_recv_cmd_sn(const struct isert_recv *recv)
{
	return be32_to_cpu(((struct iscsi_scsi_req *)&isert_recv_hdr(recv)->bhs)->cmdsn);
}

/* ExpCmdSN itself is never among those skipped. */
static inline bool isert_sequence_is_next(const struct isert_conn *conn,
					  const struct isert_recv *recv)
{
	return isert_pdu_order(isert_recv_cmd_sn(recv), isert_lio_exp_cmd_sn(conn),
			       isert_lio_max_cmd_sn(conn)) == ISERT_ORDER_NEXT;
}

static inline bool isert_sequence_has_gap(const struct isert_conn *conn)
{
	return conn->sequencer->early || conn->sequencer->skips;
}

void isert_sequence_set_aside(struct isert_conn *conn, struct isert_recv *recv);
bool isert_sequence_hold_data_out(struct isert_conn *conn, struct isert_recv *recv);
void isert_sequence_resume(struct isert_conn *conn);
bool isert_sequence_abort(struct isert_conn *conn, const struct iscsi_tm *req);
void isert_sequence_reset(struct isert_conn *conn, const struct iscsi_tm *req);

#endif /* ISERT_SEQUENCE_H */
