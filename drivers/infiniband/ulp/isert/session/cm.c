// SPDX-License-Identifier: GPL-2.0
/*
 * A connection as the RDMA CM sees it: from the request to the one teardown of
 * everything that belongs to the adapter.
 */
#include <rdma/ib_cm.h>

#include "base/sysfs.h"
#include "session/cm.h"
#include "session/login.h"
#include "session/parts.h"
#include "task/nexus.h"
#include "verbs/qp.h"

#define ISERT_RNR_RETRY_FOREVER	7
#define ISERT_FAREWELL_SECONDS	2

/* An estimate of the adapter's queues, LIO's session and threads, and the connection itself. */
#define ISERT_CONN_COST		(320 * SZ_1K)

/* The connections that have a CM id. The close work, which holds each, removes it. */
static LIST_HEAD(isert_conns);
static DEFINE_SPINLOCK(isert_conns_lock);
static DECLARE_WAIT_QUEUE_HEAD(isert_conn_removed);

/*
 * May be atomic. An adapter would keep such a connection going, while another node of a
 * cluster takes over the address and the disks. Returns whether any still has its CM id.
 */
bool isert_cm_address_gone(const struct isert_address *address)
{
	struct isert_conn *conn;
	bool found = false;

	spin_lock_bh(&isert_conns_lock);
	list_for_each_entry(conn, &isert_conns, cm_node) {
		if (!isert_address_is(address, conn->net, &conn->local))
			continue;
		isert_conn_fail(conn, ISERT_CAUSE_ADDRESS, "its local address was removed");
		found = true;
	}
	spin_unlock_bh(&isert_conns_lock);
	return found;
}

/*
 * Disconnects while the address can still send. Later the peers would be left to time out, and
 * the failed message would cost rxe's CM its receive buffers for good. The caller holds the RTNL,
 * which a driver may want, so the wait is bounded.
 */
void isert_cm_address_going(const struct isert_address *address)
{
	wait_event_timeout(isert_conn_removed, !isert_cm_address_gone(address),
			   ISERT_FAREWELL_SECONDS * HZ);
}

/*
 * Waits for nothing but the adapter, so that a device can be removed whatever the
 * backends are doing. The CM holds the removal back until the id is destroyed.
 */
static void isert_cm_close_work(struct work_struct *work)
{
	struct isert_conn *conn = container_of(work, struct isert_conn, close_work);

	/* First, so that other sessions need not wait for the adapter. */
	isert_tasks_abort_unstarted(conn);

	mutex_lock(&conn->verbs->lock);
	/* If these run again, they see the state and post nothing. */
	cancel_delayed_work_sync(&conn->watchdog_work);
	isert_sq_pause(conn->sq);
	isert_sq_resume(conn->sq);
	isert_qp_drain(conn);
	isert_sq_unmap(conn);
	isert_qp_destroy(conn);
	/* Only now is it sure that nothing more arrives, even if the drain has failed. */
	isert_rq_unmap(conn);
	mutex_unlock(&conn->verbs->lock);
	rdma_destroy_id(conn->cm_id);

	spin_lock_bh(&isert_conns_lock);
	list_del(&conn->cm_node);
	spin_unlock_bh(&isert_conns_lock);
	wake_up(&isert_conn_removed);

	isert_backlog_remove(conn);
	isert_conn_advance(conn, ISERT_CLOSED);
	isert_conn_kick_post(conn);
	complete(&conn->closed);
	kobject_put(&conn->kobj);
}

static int isert_cm_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct isert_conn *conn = id->context;

	switch (event->event) {
	case RDMA_CM_EVENT_ESTABLISHED:
		isert_conn_advance(conn, ISERT_CONNECTED);
		break;
	case RDMA_CM_EVENT_DISCONNECTED:
		isert_conn_lost(conn, "the peer disconnected");
		break;
	case RDMA_CM_EVENT_DEVICE_REMOVAL:
		isert_conn_fail(conn, ISERT_CAUSE_ADAPTER, "the RDMA device was removed");
		break;
	case RDMA_CM_EVENT_ADDR_CHANGE:
		isert_conn_fail(conn, ISERT_CAUSE_ADDRESS, "the address moved to another port");
		break;
	case RDMA_CM_EVENT_REJECTED:
	case RDMA_CM_EVENT_UNREACHABLE:
	case RDMA_CM_EVENT_CONNECT_ERROR:
		isert_conn_fail(conn, ISERT_CAUSE_PEER, "the peer left during set-up: %s",
				rdma_event_msg(event->event));
		break;
	default:
		break;
	}
	return 0;
}

/* InfiniBand pads missing private data with zeroes, so zeroes promise nothing. */
static bool isert_cm_may_invalidate(const struct isert_conn *conn,
				    const struct rdma_conn_param *request)
{
	const struct iser_cm_hdr *hdr = request->private_data;

	return hdr && request->private_data_len >= sizeof(*hdr) &&
	       (hdr->flags & (ISER_ZBVA_NOT_SUP | ISER_SEND_W_INV_NOT_SUP)) == ISER_ZBVA_NOT_SUP &&
	       (conn->device->attrs.device_cap_flags & IB_DEVICE_MEM_MGT_EXTENSIONS);
}

/* The CM has turned the request round: its initiator_depth is what the peer can serve. */
static int isert_cm_accept(struct isert_conn *conn, const struct rdma_conn_param *request)
{
	const struct ib_device_attr *limits = &conn->device->attrs;
	struct iser_cm_hdr hdr = { .flags = ISERT_ZBVA_NOT_USED };
	struct rdma_conn_param reply = {
		.initiator_depth = min_t(u32, request->initiator_depth,
					 limits->max_qp_init_rd_atom),
		.responder_resources = min_t(u32, request->responder_resources,
					     limits->max_qp_rd_atom),
		.rnr_retry_count = ISERT_RNR_RETRY_FOREVER,
		.private_data = &hdr,
		.private_data_len = sizeof(hdr),
	};

	isert_sq_start(conn, reply.initiator_depth);
	conn->remote_invalidation = isert_cm_may_invalidate(conn, request);
	if (!conn->remote_invalidation)
		hdr.flags |= ISERT_SEND_W_INV_NOT_USED;
	return isert_qp_accept(conn, &reply);
}

/* Returns false, having failed @conn, if the request must be rejected. */
static bool isert_cm_prepare(struct isert_conn *conn)
{
	int err;

	if (!isert_reserve(&conn->reservation, ISERT_CONN_COST, ISERT_RANK_NEEDED)) {
		isert_conn_fail(conn, ISERT_CAUSE_MEMORY, "no memory for a connection: %s",
				isert_shortage_text(-ENOBUFS));
		return false;
	}

	err = isert_qp_create(conn);
	if (err) {
		isert_conn_fail(conn, ISERT_CAUSE_ADAPTER, "cannot create queues on %s: %pe",
				conn->device_name, ERR_PTR(err));
		return false;
	}

	err = isert_login_start(conn) ?:
	      kobject_add(&conn->kobj, isert_dirs[ISERT_CONNECTIONS_DIR], "%u", conn->id);
	if (err == -ENOBUFS)
		isert_conn_fail(conn, ISERT_CAUSE_MEMORY, "no memory for a connection: %s",
				isert_shortage_text(err));
	else if (err)
		isert_conn_fail(conn, ISERT_CAUSE_ADAPTER, "cannot prepare for the login: %pe",
				ERR_PTR(err));
	return !err;
}

/* In the listener's event handler. An error has the CM destroy @id; else the close work will. */
int isert_cm_request(struct isert_backlog *backlog, struct rdma_cm_id *id,
		     const struct rdma_conn_param *request)
{
	struct isert_conn *conn = isert_conn_alloc(id, isert_cm_close_work);
	int err;

	if (!conn) {
		atomic64_inc(&backlog->origin.refusals[ISERT_CAUSE_MEMORY]);
		pr_warn_ratelimited("%s: peer %pISpc: closed: no memory for a connection\n",
				    backlog->origin.address, &id->route.addr.dst_addr);
		rdma_reject(id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
		return -ENOMEM;
	}
	id->context = conn;
	id->event_handler = isert_cm_event;

	mutex_lock(&conn->verbs->lock);
	isert_backlog_add(backlog, conn);
	spin_lock_bh(&isert_conns_lock);
	list_add(&conn->cm_node, &isert_conns);
	spin_unlock_bh(&isert_conns_lock);
	if (isert_conn_closing(conn) || !isert_cm_prepare(conn)) {
		rdma_reject(id, NULL, 0, IB_CM_REJ_CONSUMER_DEFINED);
	} else {
		err = isert_cm_accept(conn, request);
		if (err)
			isert_conn_fail(conn, ISERT_CAUSE_ADAPTER, "cannot accept: %pe",
					ERR_PTR(err));
		else
			isert_conn_arm_watchdog(conn);
	}
	mutex_unlock(&conn->verbs->lock);
	return 0;
}
