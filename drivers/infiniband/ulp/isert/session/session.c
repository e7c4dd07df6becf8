// SPDX-License-Identifier: GPL-2.0
/*
 * The full-feature phase as LIO sees it: its start, and LIO's half of the
 * teardown. The adapter's half, in cm.c, comes first and waits for no backend.
 */
#include "request/control.h"
#include "request/logout.h"
#include "request/receiver.h"
#include "session/backlog.h"
#include "session/login.h"
#include "session/negotiate.h"
#include "session/session.h"
#include "task/dispatch.h"
#include "task/luns.h"
#include "task/window.h"
#include "verbs/qp.h"

/* Nothing here is allocated before the initiator has authenticated. */
static int isert_session_alloc(struct isert_conn *conn, u32 buffers)
{
	int err = -ECONNRESET;

	mutex_lock(&conn->verbs->lock);
	if (!isert_conn_closing(conn)) {
		isert_dispatch_start(conn);
		err = isert_pool_init(conn->pool, conn->verbs->max_entry_len) ?:
		      isert_tasks_start(conn) ?:
		      isert_control_start(conn) ?:
		      isert_logout_start(conn);
	}
	if (!err)
		isert_rq_switch(conn, buffers);
	mutex_unlock(&conn->verbs->lock);
	return err;
}

/*
 * A login replaces the session that has its initiator name and ISID. LIO would wait until
 * the backends had finished that session's commands, and with it the portal's thread and
 * every login to the portal group. If the session is one of ours, nothing need wait: the
 * fence keeps its writes from landing late. So we end it ourselves.
 */
static void isert_session_replace(struct isert_conn *older)
{
	isert_conn_fail(older, ISERT_CAUSE_REPLACED,
			"replaced by a new login of the same initiator port");
}

static int isert_session_start(struct isert_conn *conn)
{
	const char *fault = isert_negotiate_finish(conn);
	struct isert_params *params = &conn->params;
	u32 pdus;

	if (fault)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR), "%s",
					  fault);

	pdus = isert_pdus_per_command(params->initial_r2t, params->first_burst_len,
				      params->recv_segment_len);
	/* The initiator's answers, or the administrator, may have asked for more meanwhile. */
	params->window = isert_window(conn->rq->next.count + 1,
				      min(params->queue_depth, conn->negotiation->depth), pdus);
	if (!params->window)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "the receive queue cannot hold one first burst");
	if (isert_session_alloc(conn, params->window * pdus + ISERT_SPARE_RECVS))
		return isert_login_lacks_memory(conn, -ENOMEM);

	isert_window_start(conn);
	isert_lio_visit_replaced(conn, isert_session_replace);
	isert_conn_note_login(conn);
	isert_login_accept(conn);
	if (isert_conn_advance(conn, ISERT_FULL_FEATURE)) {
		isert_backlog_remove(conn);
		/* For a PDU that has beaten the change of state. */
		isert_conn_kick_receiver(conn);
	}
	return 0;
}

void isert_session_serve(struct isert_conn *conn)
{
	isert_session_start(conn);
	if (wait_for_completion_interruptible(&conn->closing))
		isert_conn_fail(conn, ISERT_CAUSE_ADMINISTRATOR,
				"ended by the administrator or by a new login");
}

void isert_session_wait(struct isert_conn *conn)
{
	if (!conn->tasks->count) {
		isert_login_abort(conn);
		return;
	}

	isert_conn_close(conn);
	wait_for_completion(&conn->closed);
	isert_receiver_stop(conn);

	/* Commands that have started run to their end. Stopping them would upset the device. */
	isert_tasks_wait(conn);
	isert_luns_destroy(conn);
}

void isert_session_release(struct isert_conn *conn)
{
	isert_login_detach(conn);
	kobject_put(&conn->kobj);
}
