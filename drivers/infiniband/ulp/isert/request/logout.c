// SPDX-License-Identifier: GPL-2.0
/* Logout, in the receive context. Success means that no command of the session can still land. */
#include "request/logout.h"
#include "task/nexus.h"
#include "task/response.h"

static u32 isert_build_logout(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_logout_rsp *rsp = isert_build_response(conn, task, ISCSI_OP_LOGOUT_RSP);

	rsp->response = task->result;
	return ISERT_HDR_LEN;
}

/* open-iscsi takes it for an error if the target is the first to close. The watchdog will. */
static void isert_logout_sent(struct isert_conn *conn, struct isert_send *send)
{
	WRITE_ONCE(conn->logout->answered, true);
	isert_task_sent(conn, send);
}

static const struct isert_send_ops isert_logout_ops = {
	.build = isert_build_logout,
	.done = isert_logout_sent,
	.barrier = true,
	.last = true,
	.lingers = true,
};

static const struct isert_send_ops isert_logout_failed_ops = {
	.build = isert_build_logout,
	.done = isert_task_sent,
};

/*
 * With one connection and no error recovery, a logout is a response and then an
 * ordinary close. LIO is not told of it beforehand: it would no longer wait for
 * this session's commands before a new login, or before freeing the portal group.
 */
void isert_logout_receive(struct isert_conn *conn, struct isert_task *task,
			  const struct isert_recv *recv)
{
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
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
		 be16_to_cpu(req->cid) != isert_lio_cid(conn))
		task->result = ISCSI_LOGOUT_CID_NOT_FOUND;
	else
		task->result = ISCSI_LOGOUT_SUCCESS;

	if (!conn->params.discovery)
		isert_lio_count_logout(conn, reason);
	isert_window_accept(task, bhs);
	if (task->result != ISCSI_LOGOUT_SUCCESS) {
		isert_sq_queue(conn, &task->send, &isert_logout_failed_ops);
		return;
	}

	conn->logout->accepted = true;
	conn->logout->waiting = task;
	if (isert_logout_grace(conn))
		isert_conn_explain_end(conn, ISERT_CAUSE_ADMINISTRATOR,
				       "logged out at the administrator's request");
	else
		isert_conn_explain_end(conn, ISERT_CAUSE_LOGOUT, "logged out");
	isert_tasks_abort_unstarted(conn);
}

/* Whether the backend has a command that may change something. Its end runs the receive context. */
static bool isert_logout_must_wait(struct isert_conn *conn)
{
	struct isert_task *task;

	spin_lock(&conn->tasks->lock);
	isert_for_each_task(task, conn) {
		if (isert_task_in(task, ISERT_TASK_BIT(EXECUTING)) &&
		    task->se_cmd.data_direction != DMA_FROM_DEVICE) {
			isert_task_watch(task);
			break;
		}
	}
	spin_unlock(&conn->tasks->lock);
	return task;
}

/* While a logout waits. */
void isert_logout_sweep(struct isert_conn *conn)
{
	if (isert_logout_must_wait(conn))
		return;
	isert_sq_queue(conn, &conn->logout->waiting->send, &isert_logout_ops);
	conn->logout->waiting = NULL;
}

/* For a closed connection whose receive context has stopped. */
void isert_logout_abandon(struct isert_conn *conn)
{
	if (conn->logout->waiting)
		isert_task_put(conn->logout->waiting);
}

static u32 isert_build_logout_request(struct isert_conn *conn, struct isert_send *send)
{
	struct iscsi_async *request;

	isert_note_unexpected(conn);
	request = isert_build_header(conn, send, ISCSI_OP_ASYNC_EVENT, RESERVED_ITT);
	isert_lio_advance_stat_sn(conn);
	request->async_event = ISCSI_ASYNC_MSG_REQUEST_LOGOUT;
	request->param3 = cpu_to_be16(isert_logout_grace(conn));
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_logout_request_ops = {
	.build = isert_build_logout_request,
};

/* While there is a demand, and the initiator has shown that it is ready to receive. */
void isert_logout_request(struct isert_conn *conn)
{
	struct isert_logout *logout = conn->logout;

	if (logout->requested || logout->accepted || !isert_admit_unexpected(conn))
		return;
	logout->requested = true;
	isert_sq_queue(conn, &logout->request, &isert_logout_request_ops);
}

/* In any context: has the initiator log out within so many seconds, or the watchdog close. */
void isert_logout_demand(struct isert_conn *conn, u16 seconds)
{
	if (!seconds || isert_conn_state(conn) != ISERT_FULL_FEATURE || conn->params.discovery) {
		isert_conn_fail(conn, ISERT_CAUSE_ADMINISTRATOR,
				"disconnected by the administrator");
		return;
	}
	WRITE_ONCE(conn->logout->deadline, jiffies + seconds * HZ);
	/* Pairs with isert_logout_grace(). */
	smp_store_release(&conn->logout->grace, seconds);
	isert_conn_kick_receiver(conn);
}

int isert_logout_start(struct isert_conn *conn)
{
	return isert_send_init(conn, &conn->logout->request);
}
