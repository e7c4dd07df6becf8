// SPDX-License-Identifier: GPL-2.0
/*
 * The receive context, which checks a connection's PDUs, puts them in CmdSN order,
 * and hands each to its handler. It waits only for the allocator.
 *
 * The poller runs it in place, once it has collected what has arrived. For anything else
 * it runs as a work item.
 */
#include <trace/events/isert.h>

#include "request/control.h"
#include "request/gather.h"
#include "request/logout.h"
#include "request/receiver.h"
#include "request/sequence.h"
#include "request/text.h"
#include "request/tmf.h"
#include "task/dispatch.h"
#include "task/nexus.h"
#include "task/response.h"

/* PDUs in one run. Then the backend and the responses get their turn. */
#define ISERT_RECEIVE_BATCH	32

/* Why a run has ended. */
enum isert_run_end {
	ISERT_RUN_IDLE,			/* no PDU is left */
	ISERT_RUN_FULL,			/* the batch is */
	ISERT_RUN_BLOCKED,		/* no task is free, or the session is ending */
};

/* Returns false, and leaves @recv to the caller, if the Data-Out belongs to no command. */
static bool isert_receive_data_out(struct isert_conn *conn, struct isert_recv *recv)
{
	if (isert_gather_data_out(conn, recv) || isert_sequence_hold_data_out(conn, recv))
		return true;
	if (!isert_gather_take_stray(conn, recv))
		return false;
	isert_rq_repost(conn, recv);
	return true;
}

static void isert_receive_control(struct isert_conn *conn, struct isert_task *task,
				  const struct isert_recv *recv)
{
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	u8 opcode = recv->pdu.opcode;

	if (conn->params.discovery && opcode != ISCSI_OP_TEXT && opcode != ISCSI_OP_LOGOUT) {
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR,
			     "a discovery session takes only Text and Logout");
		return;
	}

	switch (opcode) {
	case ISCSI_OP_NOOP_OUT:
		isert_nop_receive(conn, task, recv);
		break;
	case ISCSI_OP_SCSI_TMFUNC:
		isert_tmf_receive(conn, task, recv);
		isert_tmf_sweep(conn);
		break;
	case ISCSI_OP_TEXT:
		isert_text_receive(conn, task, recv);
		break;
	case ISCSI_OP_LOGOUT:
		isert_logout_receive(conn, task, recv);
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

/* Returns false, and leaves @recv to the caller, if it must wait for a task. */
static bool isert_receive_pdu(struct isert_conn *conn, struct isert_recv *recv)
{
	struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	bool sequenced = isert_pdu_takes_cmd_sn(bhs);
	u8 opcode = recv->pdu.opcode;
	struct isert_task *task;

	isert_lio_set_exp_stat_sn(conn, be32_to_cpu(bhs->exp_statsn));
	if (sequenced && unlikely(!isert_sequence_is_next(conn, recv))) {
		isert_sequence_set_aside(conn, recv);
		return true;
	}
	if (opcode == ISCSI_OP_SCSI_DATA_OUT && isert_receive_data_out(conn, recv))
		return true;

	task = isert_task_get(conn);
	if (unlikely(!task))
		return false;

	if (likely(opcode == ISCSI_OP_SCSI_CMD && !conn->params.discovery)) {
		isert_command_receive(conn, task, recv, conn->receiver->long_cdb);
	} else {
		isert_receive_control(conn, task, recv);
		isert_rq_repost(conn, recv);
	}
	if (unlikely(isert_sequence_has_gap(conn)) && (sequenced || opcode == ISCSI_OP_SCSI_TMFUNC))
		isert_sequence_resume(conn);
	return true;
}

/* Takes a Hello or a PDU. Returns false, and leaves @recv, if it must wait for a task. */
static bool isert_receive_message(struct isert_conn *conn, struct isert_recv *recv)
{
	const char *fault = isert_pdu_parse(&recv->pdu, isert_recv_hdr(recv), recv->received,
					    conn->params.recv_segment_len);

	if (unlikely(fault)) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "%s", fault);
		return true;
	}
	if (unlikely(recv->pdu.hello)) {
		isert_hello_receive(conn, recv);
		isert_rq_repost(conn, recv);
		return true;
	}
	if (unlikely(!conn->control->greeted) && !isert_hello_forgo(conn))
		return true;

	trace_isert_pdu_receive(conn->id, &isert_recv_hdr(recv)->bhs);
	return isert_receive_pdu(conn, recv);
}

static enum isert_run_end isert_receive_batch(struct isert_conn *conn)
{
	struct isert_receiver *receiver = conn->receiver;
	enum isert_run_end end = ISERT_RUN_BLOCKED;
	int count = 0;

	while (likely(!isert_conn_closing(conn) && !conn->logout->accepted &&
		      !conn->control->refused)) {
		struct isert_recv *recv = isert_rq_pop(conn->rq);

		if (!recv) {
			end = ISERT_RUN_IDLE;
			break;
		}
		if (unlikely(!isert_receive_message(conn, recv))) {
			isert_rq_put_back(conn->rq, recv);
			WRITE_ONCE(receiver->task_waits, receiver->task_waits + 1);
			break;
		}
		if (++count == ISERT_RECEIVE_BATCH) {
			end = ISERT_RUN_FULL;
			break;
		}
	}
	return end;
}

static void isert_receiver_serve(struct isert_conn *conn)
{
	enum isert_run_end end = isert_receive_batch(conn);

	lockdep_assert_held(&conn->receiver->lock);
	isert_dispatch_set_outrun(conn, end == ISERT_RUN_FULL);
	if (end == ISERT_RUN_FULL)
		isert_conn_kick_receiver(conn);
	else if (unlikely(end == ISERT_RUN_BLOCKED))
		isert_sq_expedite(conn);

	if (unlikely(READ_ONCE(isert_budget_pressed))) {
		isert_pool_squeeze(conn->pool);
		isert_sq_expedite(conn);
	}
	if (unlikely(isert_gather_is_waiting(conn)))
		isert_gather_sweep(conn, end == ISERT_RUN_IDLE);
	isert_gather_post_fetches(conn);
	if (unlikely(!list_empty(&conn->tasks->starved)))
		isert_tasks_resume_starved(conn);
	if (unlikely(isert_tmf_is_waiting(conn)))
		isert_tmf_sweep(conn);
	if (unlikely(conn->logout->waiting))
		isert_logout_sweep(conn);
	if (unlikely(isert_logout_grace(conn)) && conn->control->greeted)
		isert_logout_request(conn);
	if (unlikely(isert_window_is_tight(conn)))
		isert_conn_hurry_watchdog(conn);

	/* A command's buffer can wait for the response, but leaves less room for what comes. */
	if (isert_credit_used(&conn->rq->posted) < 2 * ISERT_SPARE_RECVS)
		isert_conn_kick_post(conn);
}

static void isert_receiver_run(struct isert_conn *conn)
{
	mutex_lock(&conn->receiver->lock);
	if (likely(!isert_conn_closing(conn)))
		isert_receiver_serve(conn);
	mutex_unlock(&conn->receiver->lock);
}

static void isert_receiver_work(struct work_struct *work)
{
	isert_receiver_run(container_of(work, struct isert_conn, receive_work));
}

void isert_receiver_init(struct isert_conn *conn)
{
	mutex_init(&conn->receiver->lock);
	INIT_WORK(&conn->receive_work, isert_receiver_work);
	isert_rq_set_notify(conn->rq, isert_receiver_run);
}

/* After the close: ends every request that only the receive context could move on. */
void isert_receiver_stop(struct isert_conn *conn)
{
	mutex_lock(&conn->receiver->lock);
	isert_pool_stop(conn->pool);
	isert_tasks_abort_unstarted(conn);
	isert_gather_flush_cancelled(conn);
	isert_tmf_abandon_all(conn);
	isert_logout_abandon(conn);
	mutex_unlock(&conn->receiver->lock);
}
