// SPDX-License-Identifier: GPL-2.0
/*
 * The full-feature phase as LIO sees it: its start, and LIO's half of the
 * teardown. The adapter's half, in cm.c, comes first and waits for no backend.
 */
#include "backlog.h"
#include "login.h"
#include "negotiate.h"
#include "quirks.h"
#include "session.h"
#include "write.h"

/* Nothing here is allocated before the initiator has authenticated. */
static int isert_session_alloc(struct isert_conn *conn, u32 buffers)
{
	int err = -ECONNRESET;

	mutex_lock(&conn->verbs_lock);
	if (!isert_conn_closing(conn))
		err = isert_pool_init(&conn->pool, conn->max_entry_len) ?:
		      isert_tasks_alloc(conn) ?:
		      isert_send_init(conn, &conn->hello) ?:
		      isert_send_init(conn, &conn->watchdog.ping) ?:
		      isert_rq_alloc(conn, buffers, conn->params.recv_segment_len);
	mutex_unlock(&conn->verbs_lock);
	return err;
}

static int isert_session_start(struct isert_conn *conn)
{
	const char *fault = isert_negotiate_finish(conn);
	struct iscsit_session *sess = conn->lio->sess;
	struct isert_params *params = &conn->params;
	u32 pdus;

	if (fault)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR), fault);

	pdus = isert_pdus_per_command(params->initial_r2t, params->first_burst_len,
				      params->recv_segment_len);
	params->window = isert_window(conn->sizes.rq, params->queue_depth, pdus);
	if (!params->window)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "the receive queue cannot hold one first burst");
	if (isert_session_alloc(conn, params->window * pdus + ISERT_SPARE_RECVS))
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "no memory for its buffers");

	if (params->window < params->queue_depth) {
		atomic_sub(params->queue_depth - params->window, &sess->max_cmd_sn);
		sess->cmdsn_window = params->window;
	}
	conn->second_cpu = cpumask_first(conn->lio->conn_cpumask);
	conn->watchdog.trim_time = jiffies;
	isert_login_accept(conn);
	if (isert_conn_advance(conn, ISERT_FULL_FEATURE)) {
		isert_backlog_remove(conn);
		/* For a PDU that has beaten the change of state. */
		isert_conn_kick_rx(conn);
	}
	return 0;
}

/* In LIO's receive thread, once the session is registered. Returning closes the connection. */
void isert_get_rx_pdu(struct iscsit_conn *lio)
{
	struct isert_conn *conn = lio->context;

	isert_session_start(conn);
	if (wait_for_completion_interruptible(&conn->closing))
		isert_conn_fail(conn, "ended by the administrator or by a new login");
}

/* LIO's threads have stopped, or the login has failed. */
void isert_wait_conn(struct iscsit_conn *lio)
{
	struct isert_conn *conn = lio->context;

	if (!conn->tasks) {
		isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR),
				   "LIO could not accept its keys");
		return;
	}

	isert_conn_close(conn);
	wait_for_completion(&conn->closed);
	cancel_work_sync(&conn->rx_work);

	/* Commands run to their end. Stopping them would upset the device's task ordering. */
	isert_write_cancel_all(conn);
	isert_tasks_wait(conn);
}

void isert_free_conn(struct iscsit_conn *lio)
{
	struct isert_conn *conn = lio->context;

	isert_quirk_skip_time2retain(lio);
	isert_login_detach(conn);
	kobject_put(&conn->kobj);
}
