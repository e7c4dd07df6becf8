// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's state, its work queues, and how it reports trouble. Everything
 * here but the queues' set-up can be called from any context.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include "conn.h"

#define CREATE_TRACE_POINTS
#include <trace/events/isert.h>

/* Apart, so that submissions held up by a backend cannot use up the others' workers. */
struct workqueue_struct *isert_submit_wq;
struct workqueue_struct *isert_io_wq;
struct workqueue_struct *isert_slow_wq;

void isert_workqueues_exit(void)
{
	/* Closing a connection uses the other two. */
	if (isert_slow_wq)
		destroy_workqueue(isert_slow_wq);
	if (isert_io_wq)
		destroy_workqueue(isert_io_wq);
	if (isert_submit_wq)
		destroy_workqueue(isert_submit_wq);
}

int isert_workqueues_init(void)
{
	/*
	 * Per CPU and of normal priority, like LIO's completion queue. One worker
	 * can then take a command from arrival to response without waking another.
	 */
	isert_submit_wq = alloc_workqueue("isert_submit", WQ_PERCPU, WQ_MAX_ACTIVE);
	isert_io_wq = alloc_workqueue("isert_io", WQ_PERCPU, WQ_MAX_ACTIVE);
	isert_slow_wq = alloc_workqueue("isert", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (isert_submit_wq && isert_io_wq && isert_slow_wq)
		return 0;
	isert_workqueues_exit();
	return -ENOMEM;
}

/* Returns whether it was this call that reached @state. */
bool isert_conn_advance(struct isert_conn *conn, enum isert_state state)
{
	if (!isert_state_advance(&conn->state, state))
		return false;
	trace_isert_conn_state(conn->id, state);
	wake_up_all(&conn->origin->wait);
	return true;
}

static void isert_conn_log(struct isert_conn *conn, const char *outcome, struct va_format *cause)
{
	const char *name = conn->params.initiator_name;

	atomic64_inc(&conn->stats.errors);
	if (__ratelimit(&conn->origin->log_limit))
		pr_warn("%s: peer %pISpc%s%s: %s%pV\n", conn->origin->address, &conn->peer,
			*name ? " " : "", name, outcome, cause);
}

/* Logs one line about something that the connection survives. */
void isert_conn_warn(struct isert_conn *conn, const char *fmt, ...)
{
	va_list args;
	struct va_format cause = { fmt, &args };

	va_start(args, fmt);
	isert_conn_log(conn, "", &cause);
	va_end(args);
}

/* From here on the connection is expected to end, however that comes about. */
void isert_conn_explain_end(struct isert_conn *conn)
{
	WRITE_ONCE(conn->end_explained, true);
}

static void isert_conn_start_teardown(struct isert_conn *conn)
{
	complete_all(&conn->closing);
	queue_work(isert_slow_wq, &conn->close_work);
}

/* Starts the teardown, without a word and without waiting for it. */
void isert_conn_close(struct isert_conn *conn)
{
	if (isert_conn_advance(conn, ISERT_CLOSING))
		isert_conn_start_teardown(conn);
}

/* The same with a line in the log, if this is the first cause. */
void isert_conn_fail(struct isert_conn *conn, const char *fmt, ...)
{
	va_list args;
	struct va_format cause = { fmt, &args };

	if (!isert_conn_advance(conn, ISERT_CLOSING))
		return;

	if (!READ_ONCE(conn->end_explained)) {
		va_start(args, fmt);
		isert_conn_log(conn, "closed: ", &cause);
		va_end(args);
	}
	isert_conn_start_teardown(conn);
}

/* The peer is gone. That is how a discovery session commonly ends. */
void isert_conn_lost(struct isert_conn *conn, const char *how)
{
	if (isert_conn_state(conn) == ISERT_FULL_FEATURE && conn->params.discovery)
		isert_conn_close(conn);
	else
		isert_conn_fail(conn, "%s", how);
}

void isert_conn_fail_wc(struct isert_conn *conn, const char *what, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		isert_conn_lost(conn, "the connection was lost");
	else
		isert_conn_fail(conn, "%s failed: %s", what, ib_wc_status_msg(wc->status));
}
