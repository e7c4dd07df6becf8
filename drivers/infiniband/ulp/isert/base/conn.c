// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's state, its work queues, and how it reports trouble. Everything
 * here but the queues' set-up can be called from any context.
 */
#include <scsi/iscsi_proto.h>

#include "base/conn.h"

#define CREATE_TRACE_POINTS
#include <trace/events/isert.h>

/* Long enough for a task-management response to carry a new MaxCmdSN first. */
#define ISERT_HURRY_DELAY	(HZ / 20)

/* Nothing on these waits for a backend. Each backstore has a queue of its own for that. */
struct workqueue_struct *isert_io_wq;
struct workqueue_struct *isert_slow_wq;

atomic_t isert_closings __read_mostly;

const char *const isert_cause_names[ISERT_CAUSES] = {
	[ISERT_CAUSE_LOGOUT] = "logout",
	[ISERT_CAUSE_PEER] = "peer",
	[ISERT_CAUSE_TIMEOUT] = "timeout",
	[ISERT_CAUSE_PROTOCOL] = "protocol",
	[ISERT_CAUSE_ADAPTER] = "adapter",
	[ISERT_CAUSE_ADDRESS] = "address",
	[ISERT_CAUSE_ADMINISTRATOR] = "administrator",
	[ISERT_CAUSE_REPLACED] = "replaced",
	[ISERT_CAUSE_MEMORY] = "memory",
	[ISERT_CAUSE_BACKLOG] = "backlog",
	[ISERT_CAUSE_AUTHENTICATION] = "authentication",
	[ISERT_CAUSE_AUTHORIZATION] = "authorization",
	[ISERT_CAUSE_UNAVAILABLE] = "unavailable",
};

void isert_workqueues_exit(void)
{
	/* Closing a connection uses the other. */
	if (isert_slow_wq)
		destroy_workqueue(isert_slow_wq);
	if (isert_io_wq)
		destroy_workqueue(isert_io_wq);
}

int isert_workqueues_init(void)
{
	/*
	 * Per CPU and of normal priority, like LIO's completion queue. One worker
	 * can then take a command from arrival to response without waking another.
	 */
	isert_io_wq = alloc_workqueue("isert_io", WQ_PERCPU, WQ_MAX_ACTIVE);
	isert_slow_wq = alloc_workqueue("isert", WQ_UNBOUND, WQ_MAX_ACTIVE);
	if (isert_io_wq && isert_slow_wq)
		return 0;
	isert_workqueues_exit();
	return -ENOMEM;
}

/* @conn starts zeroed. */
void isert_conn_init(struct isert_conn *conn, struct rdma_cm_id *id, work_func_t close_work)
{
	static atomic_t last_id;

	conn->id = atomic_inc_return(&last_id);
	conn->cm_id = id;
	conn->device = id->device;
	conn->port = id->port_num;
	conn->local = id->route.addr.src_addr;
	conn->peer = id->route.addr.dst_addr;
	conn->net = id->route.addr.dev_addr.net;
	conn->start_time = ktime_get_boottime();
	conn->end.cause = ISERT_CAUSES;
	strscpy(conn->device_name, dev_name(&id->device->dev), sizeof(conn->device_name));
	init_completion(&conn->closing);
	init_completion(&conn->closed);
	INIT_WORK(&conn->close_work, close_work);
}

/* Brings the watchdog's next run forward. Further calls do not put that run off. */
void isert_conn_hurry_watchdog(struct isert_conn *conn)
{
	if (!test_and_set_bit(0, &conn->watchdog_hurried))
		mod_delayed_work(isert_slow_wq, &conn->watchdog_work, ISERT_HURRY_DELAY);
}

/* Has it run within about a second. It calls this as it begins, before it looks at anything. */
void isert_conn_arm_watchdog(struct isert_conn *conn)
{
	clear_bit(0, &conn->watchdog_hurried);
	/* Pairs with isert_conn_hurry_watchdog(): a caller that it turns away has been seen. */
	smp_mb__after_atomic();
	queue_delayed_work(isert_slow_wq, &conn->watchdog_work, round_jiffies_relative(HZ));
}

/* Returns whether it was this call that reached @state. */
bool isert_conn_advance(struct isert_conn *conn, enum isert_state state)
{
	if (!isert_state_advance(&conn->state, state))
		return false;
	trace_isert_conn_state(conn->id, state);
	if (state == ISERT_CONNECTED || state == ISERT_CLOSING)
		isert_conn_kick_login(conn);
	return true;
}

static void isert_conn_log(struct isert_conn *conn, const char *outcome, struct va_format *cause)
{
	const char *name = conn->params.initiator_name;

	atomic64_inc(&conn->errors);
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

/* The initiator is about to hear that its login has succeeded. */
void isert_conn_note_login(struct isert_conn *conn)
{
	WRITE_ONCE(conn->logged_in, true);
	if (!conn->params.discovery)
		atomic64_inc(&conn->origin->logins);
}

/* Returns whether this is the first cause. */
static bool isert_conn_note_end(struct isert_conn *conn, enum isert_cause cause,
				struct va_format *reason)
{
	if (cmpxchg(&conn->end.cause, ISERT_CAUSES, cause) != ISERT_CAUSES)
		return false;
	snprintf(conn->end.reason, sizeof(conn->end.reason), "%pV", reason);
	return true;
}

/* From here on the connection is expected to end, however that comes about. Logs nothing. */
void isert_conn_explain_end(struct isert_conn *conn, enum isert_cause cause, const char *fmt, ...)
{
	va_list args;
	struct va_format reason = { fmt, &args };

	va_start(args, fmt);
	isert_conn_note_end(conn, cause, &reason);
	va_end(args);
}

static void isert_conn_start_teardown(struct isert_conn *conn)
{
	struct isert_origin *origin = conn->origin;
	atomic64_t *counts = READ_ONCE(conn->logged_in) ? origin->disconnects : origin->refusals;

	conn->end.time = ktime_get_boottime();
	if (isert_conn_end_is_news(conn))
		atomic64_inc(&counts[READ_ONCE(conn->end.cause)]);

	/* Whoever sees the new count sees the new state. */
	smp_mb__before_atomic();
	if (READ_ONCE(conn->params.window))
		atomic_inc(&isert_closings);
	complete_all(&conn->closing);
	queue_work(isert_slow_wq, &conn->close_work);
}

/* Starts the teardown, without a word and without waiting for it. */
void isert_conn_close(struct isert_conn *conn)
{
	if (!isert_conn_advance(conn, ISERT_CLOSING))
		return;
	isert_conn_explain_end(conn, ISERT_CAUSE_ADMINISTRATOR, "ended by LIO");
	isert_conn_start_teardown(conn);
}

/* The same with a line in the log, if this is the first cause. */
void isert_conn_fail(struct isert_conn *conn, enum isert_cause cause, const char *fmt, ...)
{
	va_list args;
	struct va_format reason = { fmt, &args };

	if (!isert_conn_advance(conn, ISERT_CLOSING))
		return;

	va_start(args, fmt);
	if (isert_conn_note_end(conn, cause, &reason))
		isert_conn_log(conn, "closed: ", &reason);
	va_end(args);
	isert_conn_start_teardown(conn);
}

/* The peer is gone. That is how a discovery session commonly ends. */
void isert_conn_lost(struct isert_conn *conn, const char *how)
{
	if (isert_conn_state(conn) == ISERT_FULL_FEATURE && conn->params.discovery)
		isert_conn_close(conn);
	else
		isert_conn_fail(conn, ISERT_CAUSE_PEER, "%s", how);
}

void isert_conn_fail_wc(struct isert_conn *conn, const char *what, const struct ib_wc *wc)
{
	if (wc->status == IB_WC_WR_FLUSH_ERR)
		isert_conn_lost(conn, "the connection was lost");
	else
		isert_conn_fail(conn, ISERT_CAUSE_ADAPTER, "%s failed: %s", what,
				ib_wc_status_msg(wc->status));
}
