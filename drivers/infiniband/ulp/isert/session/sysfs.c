// SPDX-License-Identifier: GPL-2.0
/*
 * A connection's files in sysfs; see Documentation/ABI. The attributes read only the
 * connection itself, without locks, and never LIO's objects or the adapter's.
 */
#include "base/sysfs.h"
#include "request/logout.h"
#include "request/receiver.h"
#include "session/sysfs.h"
#include "task/luns.h"
#include "task/stats.h"
#include "verbs/cq.h"
#include "verbs/qp.h"
#include "verbs/rq.h"

static const char *isert_state_name(const struct isert_conn *conn)
{
	static const char *const names[] = {
		[ISERT_CONNECTING] = "connecting",
		[ISERT_CONNECTED] = "connected",
		[ISERT_LOGIN] = "login",
		[ISERT_FULL_FEATURE] = "full-feature",
		[ISERT_CLOSING] = "closing",
		[ISERT_CLOSED] = "closed",
	};

	return names[isert_conn_state(conn)];
}

static const char *isert_session_type(const struct isert_conn *conn)
{
	if (!conn->params.window)
		return "";
	return conn->params.discovery ? "discovery" : "normal";
}

static u64 isert_memory(const struct isert_conn *conn)
{
	const struct isert_rq *rq = conn->rq;

	return sizeof(*conn) + isert_stock_cost(&rq->stock, rq->stock.count) +
	       isert_stock_cost(&rq->next, rq->next.count) +
	       conn->luns->count * sizeof(struct isert_nexus) +
	       conn->tasks->count * (sizeof(struct isert_task) + sizeof(struct isert_tx)) +
	       ((u64)atomic_long_read(&conn->pool->owned_pages) << PAGE_SHIFT);
}

ISERT_ATTR(conn, state, "%s", isert_state_name(conn));
ISERT_ATTR(conn, portal, "%s", conn->origin->address);
ISERT_ATTR(conn, local_address, "%pISpc", &conn->local);
ISERT_ATTR(conn, peer_address, "%pISpc", &conn->peer);
ISERT_ATTR(conn, device, "%s", conn->device_name);
ISERT_NUMBER_ATTR(conn, port, conn->port);
ISERT_NUMBER_ATTR(conn, completion_vector, conn->poller->comp_vector);
ISERT_ATTR(conn, initiator_name, "%s", conn->params.initiator_name);
ISERT_ATTR(conn, target_name, "%s", conn->params.target_name);
ISERT_ATTR(conn, isid, "%6phN", conn->params.isid);
ISERT_ATTR(conn, session_type, "%s", isert_session_type(conn));

ISERT_NUMBER_ATTR(conn, remote_invalidation, conn->remote_invalidation);
ISERT_NUMBER_ATTR(conn, read_depth, conn->sq->read_depth);
ISERT_NUMBER_ATTR(conn, queue_depth, conn->params.queue_depth);
ISERT_NUMBER_ATTR(conn, window, conn->params.window);
ISERT_NUMBER_ATTR(conn, recv_segment_length, conn->params.recv_segment_len);
ISERT_NUMBER_ATTR(conn, send_segment_length, conn->params.send_segment_len);
ISERT_NUMBER_ATTR(conn, first_burst_length, conn->params.first_burst_len);
ISERT_NUMBER_ATTR(conn, immediate_data, conn->params.max_immediate_len != 0);
ISERT_NUMBER_ATTR(conn, initial_r2t, conn->params.initial_r2t);
ISERT_NUMBER_ATTR(conn, protection, conn->params.protection);

ISERT_NUMBER_ATTR(conn, send_queue_size, conn->verbs->sizes.sq);
ISERT_NUMBER_ATTR(conn, send_queue_used, isert_credit_used(&conn->sq->slots));
ISERT_NUMBER_ATTR(conn, send_queue_peak, conn->sq->slots.peak);
ISERT_NUMBER_ATTR(conn, send_queue_waits, conn->sq->waits);
ISERT_NUMBER_ATTR(conn, recv_queue_size, conn->verbs->sizes.rq);
ISERT_NUMBER_ATTR(conn, recv_buffers, conn->rq->stock.count);
ISERT_NUMBER_ATTR(conn, recv_buffers_used, isert_rq_used(conn->rq));
ISERT_NUMBER_ATTR(conn, recv_buffers_peak, conn->rq->peak_used);
ISERT_NUMBER_ATTR(conn, commands_active, isert_tasks_active(conn));
ISERT_NUMBER_ATTR(conn, commands_peak, conn->tasks->peak_active);
ISERT_NUMBER_ATTR(conn, tag_waits, conn->receiver->task_waits);
ISERT_NUMBER_ATTR(conn, luns, conn->luns->count);
ISERT_NUMBER_ATTR(conn, memory_bytes, isert_memory(conn));
ISERT_NUMBER_ATTR(conn, cached_bytes, conn->pool->cached_pages << PAGE_SHIFT);

ISERT_NUMBER_ATTR(conn, commands, conn->stats->commands);
ISERT_NUMBER_ATTR(conn, read_bytes, atomic64_read(&conn->stats->read_bytes));
ISERT_NUMBER_ATTR(conn, write_bytes, atomic64_read(&conn->stats->write_bytes));
ISERT_NUMBER_ATTR(conn, errors, atomic64_read(&conn->errors));

static ssize_t disconnect_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	struct isert_conn *conn = container_of(kobj, struct isert_conn, kobj);

	return sysfs_emit(buf, "%u\n", isert_logout_grace(conn));
}

static ssize_t disconnect_store(struct kobject *kobj, struct kobj_attribute *attr, const char *buf,
				size_t len)
{
	u16 seconds;
	int err = kstrtou16(buf, 10, &seconds);

	if (err)
		return err;
	isert_logout_demand(container_of(kobj, struct isert_conn, kobj), seconds);
	return len;
}

static struct kobj_attribute disconnect_attr = __ATTR_RW(disconnect);

static struct attribute *isert_conn_attrs[] = {
	&state_attr.attr,
	&portal_attr.attr,
	&local_address_attr.attr,
	&peer_address_attr.attr,
	&device_attr.attr,
	&port_attr.attr,
	&completion_vector_attr.attr,
	&initiator_name_attr.attr,
	&target_name_attr.attr,
	&isid_attr.attr,
	&session_type_attr.attr,
	&remote_invalidation_attr.attr,
	&read_depth_attr.attr,
	&queue_depth_attr.attr,
	&window_attr.attr,
	&recv_segment_length_attr.attr,
	&send_segment_length_attr.attr,
	&first_burst_length_attr.attr,
	&immediate_data_attr.attr,
	&initial_r2t_attr.attr,
	&protection_attr.attr,
	&send_queue_size_attr.attr,
	&send_queue_used_attr.attr,
	&send_queue_peak_attr.attr,
	&send_queue_waits_attr.attr,
	&recv_queue_size_attr.attr,
	&recv_buffers_attr.attr,
	&recv_buffers_used_attr.attr,
	&recv_buffers_peak_attr.attr,
	&commands_active_attr.attr,
	&commands_peak_attr.attr,
	&tag_waits_attr.attr,
	&luns_attr.attr,
	&memory_bytes_attr.attr,
	&cached_bytes_attr.attr,
	&commands_attr.attr,
	&read_bytes_attr.attr,
	&write_bytes_attr.attr,
	&errors_attr.attr,
	&disconnect_attr.attr,
	NULL,
};

static const struct attribute_group isert_conn_group = {
	.attrs = isert_conn_attrs,
};

const struct attribute_group *isert_conn_groups[] = {
	&isert_conn_group,
	NULL,
};
