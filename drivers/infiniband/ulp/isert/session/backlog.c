// SPDX-License-Identifier: GPL-2.0
/*
 * A portal's connections that have not logged in. LIO serves one at a time, so it
 * is given a connection only when that has a Login Request to read.
 *
 * The list holds no references: the close work, which holds one, removes its entry.
 */
#include <linux/moduleparam.h>
#include <linux/slab.h>

#include "session/backlog.h"
#include "verbs/rq.h"

#define ISERT_LOG_BURST	20

static unsigned int max_pending_logins = ISERT_PENDING_LOGINS;
module_param(max_pending_logins, uint, 0644);
MODULE_PARM_DESC(max_pending_logins, "Connections not yet logged in, per portal (default 1024)");

static struct isert_backlog *isert_backlog_of(struct isert_origin *origin)
{
	return container_of(origin, struct isert_backlog, origin);
}

struct isert_backlog *isert_backlog_create(const struct sockaddr_storage *address)
{
	struct isert_backlog *backlog = kzalloc(sizeof(*backlog), GFP_KERNEL);

	if (!backlog)
		return NULL;
	snprintf(backlog->origin.address, sizeof(backlog->origin.address), "%pISpc", address);
	ratelimit_state_init(&backlog->origin.log_limit, DEFAULT_RATELIMIT_INTERVAL,
			     ISERT_LOG_BURST);
	init_waitqueue_head(&backlog->origin.wait);
	kref_init(&backlog->ref);
	spin_lock_init(&backlog->lock);
	INIT_LIST_HEAD(&backlog->conns);
	return backlog;
}

static void isert_backlog_release(struct kref *ref)
{
	kfree(container_of(ref, struct isert_backlog, ref));
}

void isert_backlog_put(struct isert_origin *origin)
{
	kref_put(&isert_backlog_of(origin)->ref, isert_backlog_release);
}

/* Returns false if there is none. Connections being torn down may add as many again. */
static bool isert_backlog_make_room(struct isert_backlog *backlog, u32 limit)
{
	struct isert_backlog_entry *entry;
	struct isert_conn *silent = NULL;
	u32 open = 0, closing = 0;

	list_for_each_entry(entry, &backlog->conns, node) {
		struct isert_conn *conn = entry->conn;

		if (isert_conn_closing(conn)) {
			closing++;
			continue;
		}
		open++;
		if (!silent && !READ_ONCE(conn->rq->posted.refunded))
			silent = conn;
	}

	if (closing >= limit || (open >= limit && !silent))
		return false;
	if (open >= limit)
		isert_conn_fail(silent, ISERT_CAUSE_BACKLOG,
				"sent nothing, and a newer connection needs its place");
	return true;
}

/* Sets conn->origin in any case, and fails @conn if there is no room for it. */
void isert_backlog_add(struct isert_backlog *backlog, struct isert_conn *conn)
{
	u32 limit = max(READ_ONCE(max_pending_logins), 1U);

	kref_get(&backlog->ref);
	conn->origin = &backlog->origin;
	conn->backlog_entry->conn = conn;
	INIT_LIST_HEAD(&conn->backlog_entry->node);

	spin_lock(&backlog->lock);
	if (isert_backlog_make_room(backlog, limit))
		list_add_tail(&conn->backlog_entry->node, &backlog->conns);
	else
		isert_conn_fail(conn, ISERT_CAUSE_BACKLOG,
				"%u other connections are waiting to log in", limit);
	spin_unlock(&backlog->lock);
}

/* May be repeated. */
void isert_backlog_remove(struct isert_conn *conn)
{
	struct isert_backlog *backlog = isert_backlog_of(conn->origin);

	spin_lock(&backlog->lock);
	list_del_init(&conn->backlog_entry->node);
	spin_unlock(&backlog->lock);
}

/* Returns a reference to the oldest connection that is ready to log in, or NULL. */
struct isert_conn *isert_backlog_take(struct isert_backlog *backlog)
{
	struct isert_backlog_entry *entry;
	struct isert_conn *ready = NULL;

	spin_lock(&backlog->lock);
	list_for_each_entry(entry, &backlog->conns, node) {
		struct isert_conn *conn = entry->conn;

		if (isert_conn_state(conn) == ISERT_CONNECTED && isert_rq_has_arrival(conn->rq) &&
		    isert_conn_advance(conn, ISERT_LOGIN)) {
			kobject_get(&conn->kobj);
			ready = conn;
			break;
		}
	}
	spin_unlock(&backlog->lock);
	return ready;
}

void isert_backlog_close_all(struct isert_backlog *backlog)
{
	struct isert_backlog_entry *entry;

	spin_lock(&backlog->lock);
	list_for_each_entry(entry, &backlog->conns, node)
		isert_conn_fail(entry->conn, ISERT_CAUSE_ADMINISTRATOR,
				"the portal was removed before the login ended");
	spin_unlock(&backlog->lock);
}

size_t isert_backlog_count(struct isert_backlog *backlog)
{
	struct list_head *node;
	size_t count = 0;

	spin_lock(&backlog->lock);
	list_for_each(node, &backlog->conns)
		count++;
	spin_unlock(&backlog->lock);
	return count;
}
