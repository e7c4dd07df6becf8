// SPDX-License-Identifier: GPL-2.0
/*
 * Puts requests in CmdSN order. One that comes ahead of its turn, as after a Reject, stays
 * in its receive buffer. It has no task yet, so task management looks for it here.
 */
#include "request/gather.h"
#include "request/sequence.h"

static enum isert_order isert_sequence_order(struct isert_conn *conn, u32 cmd_sn)
{
	if (test_bit(cmd_sn % ISERT_SKIP_SPAN, conn->sequencer->skipped))
		return ISERT_ORDER_OUTSIDE;
	return isert_pdu_order(cmd_sn, isert_lio_exp_cmd_sn(conn),
			       isert_lio_max_cmd_sn(conn));
}

static void isert_sequence_hold(struct isert_conn *conn, struct isert_recv *recv)
{
	recv->node.next = conn->sequencer->early;
	conn->sequencer->early = &recv->node;
}

/* Takes over a request whose turn it is not: holds it back, or drops it. */
void isert_sequence_set_aside(struct isert_conn *conn, struct isert_recv *recv)
{
	u32 cmd_sn = isert_recv_cmd_sn(recv);

	if (isert_sequence_order(conn, cmd_sn) == ISERT_ORDER_EARLY) {
		isert_sequence_hold(conn, recv);
		return;
	}
	isert_conn_warn(conn, "ignored a command: CmdSN %u is outside the window %u to %u", cmd_sn,
			isert_lio_exp_cmd_sn(conn), isert_lio_max_cmd_sn(conn));
	isert_rq_repost(conn, recv);
}

/* Takes over @recv if its command is held back. */
bool isert_sequence_hold_data_out(struct isert_conn *conn, struct isert_recv *recv)
{
	struct isert_recv *held;

	llist_for_each_entry(held, conn->sequencer->early, node) {
		if (isert_recv_hdr(held)->bhs.itt == isert_recv_hdr(recv)->bhs.itt) {
			isert_sequence_hold(conn, recv);
			return true;
		}
	}
	return false;
}

/* After a request that may have closed a gap: gives the held PDUs another look, in their order. */
void isert_sequence_resume(struct isert_conn *conn)
{
	struct isert_sequencer *sequencer = conn->sequencer;
	struct isert_recv *recv, *next;

	while (__test_and_clear_bit(isert_lio_exp_cmd_sn(conn) % ISERT_SKIP_SPAN,
				    sequencer->skipped)) {
		sequencer->skips--;
		isert_window_skip(conn);
	}

	llist_for_each_entry_safe(recv, next, sequencer->early, node)
		isert_rq_put_back(conn->rq, recv);
	sequencer->early = NULL;
}

/* Counts a CmdSN as received, if it is due before that of @req (RFC 7143, 11.6.1). */
static bool isert_sequence_skip(struct isert_conn *conn, u32 cmd_sn, const struct iscsi_tm *req)
{
	if (isert_sequence_order(conn, cmd_sn) == ISERT_ORDER_OUTSIDE ||
	    !iscsi_sna_lt(cmd_sn, be32_to_cpu(req->cmdsn)))
		return false;
	__set_bit(cmd_sn % ISERT_SKIP_SPAN, conn->sequencer->skipped);
	conn->sequencer->skips++;
	return true;
}

/* Drops the held commands that @req covers: those of its LUN, or the one that it names. */
static bool isert_sequence_drop(struct isert_conn *conn, const struct iscsi_tm *req, bool whole_lun)
{
	struct llist_node **link = &conn->sequencer->early;
	bool dropped = false;

	while (*link) {
		struct isert_recv *recv = llist_entry(*link, struct isert_recv, node);
		const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;

		if (recv->pdu.opcode == ISCSI_OP_SCSI_CMD &&
		    !memcmp(&bhs->lun, &req->lun, sizeof(req->lun)) &&
		    (whole_lun || bhs->itt == req->rtt) &&
		    isert_sequence_skip(conn, isert_recv_cmd_sn(recv), req)) {
			*link = recv->node.next;
			isert_gather_abandon(conn, recv);
			dropped = true;
		} else {
			link = &recv->node.next;
		}
	}
	return dropped;
}

/* For ABORT TASK. Returns whether it names a command whose turn had not come; it never will. */
bool isert_sequence_abort(struct isert_conn *conn, const struct iscsi_tm *req)
{
	u32 cmd_sn = be32_to_cpu(req->refcmdsn);
	struct isert_recv *held;

	if (isert_sequence_drop(conn, req, false))
		return true;
	llist_for_each_entry(held, conn->sequencer->early, node)
		if (held->pdu.opcode != ISCSI_OP_SCSI_DATA_OUT && isert_recv_cmd_sn(held) == cmd_sn)
			return false;
	return isert_sequence_skip(conn, cmd_sn, req);
}

void isert_sequence_reset(struct isert_conn *conn, const struct iscsi_tm *req)
{
	isert_sequence_drop(conn, req, true);
}
