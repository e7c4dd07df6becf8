// SPDX-License-Identifier: GPL-2.0
/*
 * The connections that ended last, in sysfs. Refusals have a ring of their own, so that no
 * stranger can push out the record of a session.
 */
#include "base/sysfs.h"
#include "session/history.h"
#include "task/stats.h"

#define ISERT_HISTORY_LEN	256

struct isert_record {
	struct kobject kobj;
	char portal[ISERT_ADDR_LEN];
	struct sockaddr_storage peer;
	char initiator_name[ISERT_NAME_LEN];
	char target_name[ISERT_NAME_LEN];
	u8 isid[6];
	bool logged_in;
	struct isert_end end;
	time64_t end_time;
	ktime_t duration;
	struct isert_stats stats;
	u64 errors;
};

static struct isert_ring {
	struct kobject *records[ISERT_HISTORY_LEN];
	atomic_t added;
} isert_refused, isert_ended;

ISERT_ATTR(record, state, "%s", record->logged_in ? "ended" : "refused");
ISERT_ATTR(record, portal, "%s", record->portal);
ISERT_ATTR(record, peer_address, "%pISpc", &record->peer);
ISERT_ATTR(record, initiator_name, "%s", record->initiator_name);
ISERT_ATTR(record, target_name, "%s", record->target_name);
ISERT_ATTR(record, isid, "%6phN", record->isid);
ISERT_ATTR(record, cause, "%s", isert_cause_names[record->end.cause]);
ISERT_ATTR(record, reason, "%s", record->end.reason);
ISERT_NUMBER_ATTR(record, end_time, record->end_time);
ISERT_NUMBER_ATTR(record, duration_us, ktime_to_us(record->duration));
ISERT_NUMBER_ATTR(record, commands, record->stats.commands);
ISERT_NUMBER_ATTR(record, read_bytes, atomic64_read(&record->stats.read_bytes));
ISERT_NUMBER_ATTR(record, write_bytes, atomic64_read(&record->stats.write_bytes));
ISERT_NUMBER_ATTR(record, errors, record->errors);

static struct attribute *isert_record_attrs[] = {
	&state_attr.attr,
	&portal_attr.attr,
	&peer_address_attr.attr,
	&initiator_name_attr.attr,
	&target_name_attr.attr,
	&isid_attr.attr,
	&cause_attr.attr,
	&reason_attr.attr,
	&end_time_attr.attr,
	&duration_us_attr.attr,
	&commands_attr.attr,
	&read_bytes_attr.attr,
	&write_bytes_attr.attr,
	&errors_attr.attr,
	NULL,
};
ATTRIBUTE_GROUPS(isert_record);

static void isert_record_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct isert_record, kobj));
}

static const struct kobj_type isert_record_type = {
	.release = isert_record_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = isert_record_groups,
};

static void isert_record_fill(struct isert_record *record, const struct isert_conn *conn)
{
	ktime_t since_end = ktime_sub(ktime_get_boottime(), conn->end.time);

	strscpy(record->portal, conn->origin->address, sizeof(record->portal));
	record->peer = conn->peer;
	strscpy(record->initiator_name, conn->params.initiator_name, ISERT_NAME_LEN);
	isert_keys_copy_name(record->target_name, conn->keys.identity[ISERT_TARGET_NAME]);
	memcpy(record->isid, conn->params.isid, sizeof(record->isid));
	record->logged_in = conn->logged_in;
	record->end = conn->end;
	record->end_time = ktime_divns(ktime_sub(ktime_get_real(), since_end), NSEC_PER_SEC);
	record->duration = ktime_sub(conn->end.time, conn->start_time);
	record->stats = *conn->stats;
	record->errors = atomic64_read(&conn->errors);
}

/* For a connection that nothing else uses any more. Without memory it goes unrecorded. */
void isert_history_add(const struct isert_conn *conn)
{
	struct isert_ring *ring = conn->logged_in ? &isert_ended : &isert_refused;
	struct isert_record *record;
	u32 slot;

	if (!isert_conn_end_is_news(conn))
		return;
	record = kzalloc(sizeof(*record), ISERT_GFP);
	if (!record)
		return;

	isert_record_fill(record, conn);
	if (kobject_init_and_add(&record->kobj, &isert_record_type, isert_dirs[ISERT_HISTORY_DIR],
				 "%u", conn->id)) {
		kobject_put(&record->kobj);
		return;
	}
	slot = (u32)atomic_inc_return(&ring->added) % ISERT_HISTORY_LEN;
	kobject_put(xchg(&ring->records[slot], &record->kobj));
}

/* No connection is left. */
void isert_history_clear(void)
{
	int slot;

	for (slot = 0; slot < ISERT_HISTORY_LEN; slot++) {
		kobject_put(isert_refused.records[slot]);
		kobject_put(isert_ended.records[slot]);
	}
}
