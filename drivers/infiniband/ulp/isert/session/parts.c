// SPDX-License-Identifier: GPL-2.0
/* A connection's memory: all its parts in one allocation, and their end with its last reference. */
#include "request/control.h"
#include "request/gather.h"
#include "request/logout.h"
#include "request/receiver.h"
#include "request/sequence.h"
#include "request/text.h"
#include "request/tmf.h"
#include "request/watchdog.h"
#include "session/backlog.h"
#include "session/history.h"
#include "session/login.h"
#include "session/negotiate.h"
#include "session/parts.h"
#include "session/sysfs.h"
#include "task/dispatch.h"
#include "task/luns.h"
#include "task/response.h"
#include "task/stats.h"
#include "verbs/cq.h"
#include "verbs/qp.h"

struct isert_parts {
	struct isert_conn conn;
	struct isert_pool pool;
	struct isert_lio_login lio_login;
	struct isert_verbs verbs;
	struct isert_poller poller;
	struct isert_rq rq;
	struct isert_sq sq;
	struct isert_tasks tasks;
	struct isert_window window;
	struct isert_unexpected unexpected;
	struct isert_stats stats;
	struct isert_dispatcher dispatcher;
	struct isert_luns luns;
	struct isert_gatherer gatherer;
	struct isert_sequencer sequencer;
	struct isert_functions functions;
	struct isert_logout logout;
	struct isert_targets targets;
	struct isert_control control;
	struct isert_receiver receiver;
	struct isert_watchdog watchdog;
	struct isert_backlog_entry backlog_entry;
	struct isert_negotiation negotiation;
	struct isert_login login;
};

/* Both the adapter and LIO are done with the connection. */
static void isert_conn_release(struct kobject *kobj)
{
	struct isert_conn *conn = container_of(kobj, struct isert_conn, kobj);

	cancel_delayed_work_sync(&conn->watchdog_work);
	flush_work(&conn->post_work);
	cancel_delayed_work_sync(&conn->login_work);
	cancel_work_sync(&conn->receive_work);

	isert_history_add(conn);
	isert_text_free(conn);
	isert_login_free(conn->login);
	isert_sq_free(conn->sq);
	isert_rq_free(conn->rq);
	isert_tasks_free(conn->tasks);
	isert_pool_destroy(conn->pool);
	isert_unreserve(&conn->reservation, conn->reservation.bytes);
	isert_backlog_put(conn->origin);
	kfree(container_of(conn, struct isert_parts, conn));
}

static const struct kobj_type isert_conn_type = {
	.release = isert_conn_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = isert_conn_groups,
};

static void isert_parts_link(struct isert_parts *parts)
{
	struct isert_conn *conn = &parts->conn;

	conn->pool = &parts->pool;
	conn->lio_login = &parts->lio_login;
	conn->verbs = &parts->verbs;
	conn->poller = &parts->poller;
	conn->rq = &parts->rq;
	conn->sq = &parts->sq;
	conn->tasks = &parts->tasks;
	conn->window = &parts->window;
	conn->unexpected = &parts->unexpected;
	conn->stats = &parts->stats;
	conn->dispatcher = &parts->dispatcher;
	conn->luns = &parts->luns;
	conn->gatherer = &parts->gatherer;
	conn->sequencer = &parts->sequencer;
	conn->functions = &parts->functions;
	conn->logout = &parts->logout;
	conn->targets = &parts->targets;
	conn->control = &parts->control;
	conn->receiver = &parts->receiver;
	conn->watchdog = &parts->watchdog;
	conn->backlog_entry = &parts->backlog_entry;
	conn->negotiation = &parts->negotiation;
	conn->login = &parts->login;
}

/* The one reference is that of @close_work. */
struct isert_conn *isert_conn_alloc(struct rdma_cm_id *id, work_func_t close_work)
{
	struct isert_parts *parts = kzalloc(sizeof(*parts), ISERT_GFP);
	struct isert_conn *conn;

	if (!parts)
		return NULL;
	conn = &parts->conn;
	isert_parts_link(parts);
	kobject_init(&conn->kobj, &isert_conn_type);

	isert_conn_init(conn, id, close_work);
	isert_verbs_init(conn->verbs);
	isert_poller_init(conn);
	isert_sq_init(conn);
	isert_tasks_init(conn->tasks);
	isert_luns_init(conn->luns);
	isert_gatherer_init(conn->gatherer);
	isert_functions_init(conn->functions);
	isert_receiver_init(conn);
	isert_watchdog_init(conn);
	isert_login_init(conn);
	return conn;
}
