// SPDX-License-Identifier: GPL-2.0
/* A connection's timeouts, its keepalive and its housekeeping, once a second. */
#include "lio/login.h"
#include "request/control.h"
#include "request/logout.h"
#include "request/watchdog.h"
#include "task/nexus.h"
#include "task/window.h"

#define ISERT_DISCOVERY_IDLE_SECONDS	60
#define ISERT_TRIM_SECONDS		5
#define ISERT_LINGER_SECONDS		2

static bool isert_elapsed(unsigned long since, u32 seconds)
{
	return time_is_before_eq_jiffies(since + seconds * HZ);
}

/* Any arrival shows that the peer lives, whether or not it answers the ping. */
static void isert_watchdog_keepalive(struct isert_conn *conn, u32 idle_limit, u32 reply_limit)
{
	struct isert_watchdog *watchdog = conn->watchdog;
	u32 arrivals = READ_ONCE(conn->rq->posted.refunded);

	if (watchdog->ping_unanswered && arrivals == watchdog->arrivals_at_ping) {
		if (isert_elapsed(watchdog->ping_time, reply_limit))
			isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT,
					"no answer to a NOP-In ping within %u s", reply_limit);
		return;
	}
	watchdog->ping_unanswered = false;

	if (isert_ping_is_busy(conn))
		return;
	if (!isert_window_owes_announcement(conn) &&
	    !(idle_limit && isert_elapsed(READ_ONCE(conn->rq->last_arrival), idle_limit)))
		return;

	if (conn->keys.hello_required == ISERT_DECLARED_YES &&
	    !READ_ONCE(conn->control->greeted)) {
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT,
				"the required Hello did not come within %u s", idle_limit);
		return;
	}
	watchdog->ping_unanswered = true;
	watchdog->ping_time = jiffies;
	watchdog->arrivals_at_ping = arrivals;
	isert_ping_send(conn);
}

/* Whether work has been posted, and none has completed, for @limit seconds. */
static bool isert_stalled(struct isert_progress *progress, const struct isert_credit *credit,
			  u32 limit)
{
	u32 refunded = READ_ONCE(credit->refunded);

	if (progress->pending && refunded == progress->refunded)
		return isert_elapsed(progress->time, limit);
	progress->time = jiffies;
	progress->refunded = refunded;
	progress->pending = READ_ONCE(credit->taken) != refunded;
	return false;
}

/* Such a peer holds commands that another session's LUN reset may be waiting for. */
static void isert_watchdog_check_sends(struct isert_conn *conn, u32 limit)
{
	if (isert_stalled(&conn->watchdog->sends, &conn->sq->slots, limit))
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT,
				"the peer has received nothing for %u s", limit);
	else if (isert_stalled(&conn->watchdog->reads, &conn->sq->reads, limit))
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT,
				"the peer has answered no RDMA Read for %u s", limit);
}

static void isert_watchdog_check_session(struct isert_conn *conn)
{
	struct isert_timeouts timeouts = isert_lio_timeouts(conn);
	struct isert_watchdog *watchdog = conn->watchdog;

	if (!conn->params.discovery) {
		isert_tasks_cancel_aborted(conn);
		isert_window_relieve(conn);
		isert_watchdog_keepalive(conn, timeouts.idle, timeouts.reply);
	} else if (isert_elapsed(READ_ONCE(conn->rq->last_arrival), ISERT_DISCOVERY_IDLE_SECONDS)) {
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT, "discovery session was idle for %u s",
				ISERT_DISCOVERY_IDLE_SECONDS);
	}
	if (isert_logout_grace(conn) &&
	    time_is_before_eq_jiffies(READ_ONCE(conn->logout->deadline)))
		isert_conn_fail(conn, ISERT_CAUSE_ADMINISTRATOR,
				"disconnected by the administrator: no logout within %u s",
				isert_logout_grace(conn));
	isert_watchdog_check_sends(conn, timeouts.reply);
	isert_sq_expedite(conn);

	if (isert_elapsed(watchdog->trim_time, ISERT_TRIM_SECONDS)) {
		watchdog->trim_time = jiffies;
		isert_pool_trim(conn->pool);
	}
	/* For the Data-Out timeout, and for buffers that wait for a stalled command's response. */
	if (isert_tasks_active(conn)) {
		isert_conn_kick_receiver(conn);
		isert_conn_kick_post(conn);
	}
}

static void isert_watchdog_check_login(struct isert_conn *conn, enum isert_state state)
{
	bool awaits_us = !isert_credit_used(&conn->rq->posted) &&
			 !isert_credit_used(&conn->sq->slots);

	if (awaits_us && state == ISERT_CONNECTED)
		conn->watchdog->start_time = jiffies;
	else if (!awaits_us && isert_elapsed(conn->watchdog->start_time, ISERT_LOGIN_SECONDS))
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT, "no login within %u s",
				ISERT_LOGIN_SECONDS);
}

static void isert_watchdog_work(struct work_struct *work)
{
	struct isert_conn *conn = container_of(work, struct isert_conn, watchdog_work.work);
	enum isert_state state = isert_conn_state(conn);

	if (state >= ISERT_CLOSING)
		return;

	isert_conn_arm_watchdog(conn);
	if (isert_sq_cannot_map(conn->sq))
		isert_conn_kick_post(conn);
	if (READ_ONCE(conn->logout->answered)) {
		if (isert_elapsed(conn->watchdog->open_time, ISERT_LINGER_SECONDS))
			isert_conn_close(conn);
		return;
	}
	conn->watchdog->open_time = jiffies;
	if (state == ISERT_FULL_FEATURE)
		isert_watchdog_check_session(conn);
	else
		isert_watchdog_check_login(conn, state);
}

void isert_watchdog_init(struct isert_conn *conn)
{
	conn->watchdog->start_time = jiffies;
	conn->watchdog->open_time = jiffies;
	conn->watchdog->trim_time = jiffies;
	INIT_DELAYED_WORK(&conn->watchdog_work, isert_watchdog_work);
}
