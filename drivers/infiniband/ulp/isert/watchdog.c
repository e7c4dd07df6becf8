// SPDX-License-Identifier: GPL-2.0
/* A connection's timeouts, its keepalive and its housekeeping, once a second. */
#include "response.h"
#include "watchdog.h"

#define ISERT_DISCOVERY_IDLE_SECONDS	60
#define ISERT_TRIM_SECONDS		5

static bool isert_elapsed(unsigned long since, u32 seconds)
{
	return time_is_before_eq_jiffies(since + seconds * HZ);
}

static u32 isert_build_ping(struct isert_conn *conn, struct isert_send *send)
{
	struct iscsi_nopin *ping = isert_build_header(conn, send, ISCSI_OP_NOOP_IN, RESERVED_ITT);

	ping->ttt = cpu_to_be32(conn->watchdog.ping_ttt);
	return ISERT_HDR_LEN;
}

static void isert_ping_sent(struct isert_conn *conn, struct isert_send *send)
{
	/* Hands the send back to isert_watchdog_keepalive(). */
	smp_store_release(&conn->watchdog.ping_busy, false);
}

static const struct isert_send_ops isert_ping_ops = {
	.build = isert_build_ping,
	.done = isert_ping_sent,
};

/* Whether an abort has opened the window, and no PDU has told the initiator since. */
static bool isert_watchdog_owes_window(struct isert_conn *conn)
{
	return xchg(&conn->watchdog.window_moved, false) &&
	       READ_ONCE(conn->watchdog.told_max_cmd_sn) !=
	       atomic_read(&conn->lio->sess->max_cmd_sn);
}

/* Any arrival shows that the peer lives, whether or not it answers the ping. */
static void isert_watchdog_keepalive(struct isert_conn *conn, u32 idle_limit, u32 reply_limit)
{
	struct isert_watchdog *watchdog = &conn->watchdog;
	u32 arrivals = READ_ONCE(conn->rq.posted.refunded);

	if (watchdog->ping_unanswered && arrivals == watchdog->arrivals_at_ping) {
		if (isert_elapsed(watchdog->ping_time, reply_limit))
			isert_conn_fail(conn, "no answer to a NOP-In ping within %u s",
					reply_limit);
		return;
	}
	watchdog->ping_unanswered = false;

	/* Pairs with isert_ping_sent(). */
	if (smp_load_acquire(&watchdog->ping_busy))
		return;
	if (!isert_watchdog_owes_window(conn) &&
	    !(idle_limit && isert_elapsed(READ_ONCE(conn->rq.last_arrival), idle_limit)))
		return;

	if (conn->keys.hello_required == ISERT_DECLARED_YES && !READ_ONCE(conn->receiver.started)) {
		isert_conn_fail(conn, "the required Hello did not come within %u s", idle_limit);
		return;
	}
	watchdog->ping_busy = true;
	watchdog->ping_unanswered = true;
	watchdog->ping_time = jiffies;
	watchdog->arrivals_at_ping = arrivals;
	WRITE_ONCE(watchdog->ping_ttt, watchdog->ping_ttt + 1);
	isert_sq_queue(conn, &watchdog->ping, &isert_ping_ops);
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
	if (isert_stalled(&conn->watchdog.sends, &conn->sq.slots, limit))
		isert_conn_fail(conn, "the peer has received nothing for %u s", limit);
	else if (isert_stalled(&conn->watchdog.reads, &conn->sq.reads, limit))
		isert_conn_fail(conn, "the peer has answered no RDMA Read for %u s", limit);
}

static void isert_watchdog_check_session(struct isert_conn *conn)
{
	struct isert_watchdog *watchdog = &conn->watchdog;
	u32 reply_limit = NA_NOPIN_RESPONSE_TIMEOUT;

	if (!conn->params.discovery) {
		const struct iscsi_node_attrib *attrib = isert_acl_attrib(conn);

		reply_limit = READ_ONCE(attrib->nopin_response_timeout);
		isert_watchdog_keepalive(conn, READ_ONCE(attrib->nopin_timeout), reply_limit);
	} else if (isert_elapsed(READ_ONCE(conn->rq.last_arrival), ISERT_DISCOVERY_IDLE_SECONDS)) {
		isert_conn_fail(conn, "discovery session was idle for %u s",
				ISERT_DISCOVERY_IDLE_SECONDS);
	}
	isert_watchdog_check_sends(conn, reply_limit);

	if (isert_elapsed(watchdog->trim_time, ISERT_TRIM_SECONDS)) {
		watchdog->trim_time = jiffies;
		isert_pool_trim(&conn->pool);
	}
	if (!list_empty(&conn->receiver.awaiting))
		isert_conn_kick_rx(conn);
}

void isert_watchdog_work(struct work_struct *work)
{
	struct isert_conn *conn = container_of(work, struct isert_conn, watchdog_work.work);
	enum isert_state state = isert_conn_state(conn);

	if (state >= ISERT_CLOSING)
		return;

	if (state == ISERT_FULL_FEATURE)
		isert_watchdog_check_session(conn);
	else if (isert_elapsed(conn->login.start_time, ISERT_LOGIN_SECONDS))
		isert_conn_fail(conn, "no login within %u s", ISERT_LOGIN_SECONDS);
	queue_delayed_work(isert_slow_wq, &conn->watchdog_work, round_jiffies_relative(HZ));
}
