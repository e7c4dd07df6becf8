// SPDX-License-Identifier: GPL-2.0
/* A nexus's files in /sys/kernel/isert/luns; see Documentation/ABI. */
#include "base/sysfs.h"
#include "task/backstore.h"
#include "task/sysfs.h"

/* The commands that a nexus has in hand. */
struct isert_census {
	u32 active;
	u32 stalled;
	s64 oldest_ns;
};

static struct isert_census isert_nexus_census(const struct isert_nexus *nexus)
{
	struct isert_census census = {};
	struct isert_task *task;
	u64 now = local_clock();

	spin_lock(&nexus->conn->tasks->lock);
	isert_for_each_task(task, nexus->conn) {
		if (!isert_task_in(task, ISERT_TASK_LIVE) || task->nexus != nexus)
			continue;
		census.active++;
		census.stalled += isert_task_is_stalled(task);
		census.oldest_ns = max_t(s64, census.oldest_ns, now - task->times.arrived);
	}
	spin_unlock(&nexus->conn->tasks->lock);
	return census;
}

static ssize_t isert_histogram_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	struct isert_nexus *nexus = container_of(kobj, struct isert_nexus, kobj);
	u32 index = isert_attr_index(attr);
	struct isert_histogram histogram;
	int bucket, used = ISERT_BUCKETS, len;

	spin_lock(&nexus->conn->tasks->lock);
	histogram = nexus->tally.kinds[index / ISERT_STAGES].stages[index % ISERT_STAGES];
	spin_unlock(&nexus->conn->tasks->lock);

	while (used && !histogram.buckets[used - 1])
		used--;
	len = sysfs_emit(buf, "%llu", histogram.sum_ns);
	for (bucket = 0; bucket < used; bucket++)
		len += sysfs_emit_at(buf, len, " %llu", histogram.buckets[bucket]);
	return len + sysfs_emit_at(buf, len, "\n");
}

#define ISERT_HISTOGRAM_ATTR(name, kind, stage)				\
	(&ISERT_INDEXED_ATTR(name, isert_histogram_show,		\
			     ISERT_##kind * ISERT_STAGES + ISERT_STAGE_##stage).attr.attr)

ISERT_NUMBER_ATTR(nexus, connection, nexus->conn->id);
ISERT_NUMBER_ATTR(nexus, lun, nexus->lun);
ISERT_ATTR(nexus, backstore, "%s", nexus->backstore->name);
ISERT_ATTR(nexus, commands_active, "%u", isert_nexus_census(nexus).active);
ISERT_ATTR(nexus, commands_stalled, "%u", isert_nexus_census(nexus).stalled);
ISERT_ATTR(nexus, oldest_us, "%lld", ktime_to_us(isert_nexus_census(nexus).oldest_ns));
ISERT_NUMBER_ATTR(nexus, read_bytes, nexus->tally.kinds[ISERT_READS].bytes);
ISERT_NUMBER_ATTR(nexus, write_bytes, nexus->tally.kinds[ISERT_WRITES].bytes);
ISERT_NUMBER_ATTR(nexus, read_failures, nexus->tally.kinds[ISERT_READS].failed);
ISERT_NUMBER_ATTR(nexus, write_failures, nexus->tally.kinds[ISERT_WRITES].failed);
ISERT_NUMBER_ATTR(nexus, other_failures, nexus->tally.kinds[ISERT_OTHERS].failed);
ISERT_NUMBER_ATTR(nexus, aborts, nexus->tally.aborts);
ISERT_NUMBER_ATTR(nexus, resets, nexus->tally.resets);

static struct attribute *isert_nexus_attrs[] = {
	&connection_attr.attr,
	&lun_attr.attr,
	&backstore_attr.attr,
	&commands_active_attr.attr,
	&commands_stalled_attr.attr,
	&oldest_us_attr.attr,
	&read_bytes_attr.attr,
	&write_bytes_attr.attr,
	&read_failures_attr.attr,
	&write_failures_attr.attr,
	&other_failures_attr.attr,
	&aborts_attr.attr,
	&resets_attr.attr,
	ISERT_HISTOGRAM_ATTR("read_total", READS, TOTAL),
	ISERT_HISTOGRAM_ATTR("read_waiting", READS, WAITING),
	ISERT_HISTOGRAM_ATTR("read_backend", READS, BACKEND),
	ISERT_HISTOGRAM_ATTR("read_fabric", READS, FABRIC),
	ISERT_HISTOGRAM_ATTR("write_total", WRITES, TOTAL),
	ISERT_HISTOGRAM_ATTR("write_waiting", WRITES, WAITING),
	ISERT_HISTOGRAM_ATTR("write_backend", WRITES, BACKEND),
	ISERT_HISTOGRAM_ATTR("write_fabric", WRITES, FABRIC),
	ISERT_HISTOGRAM_ATTR("other_total", OTHERS, TOTAL),
	ISERT_HISTOGRAM_ATTR("other_waiting", OTHERS, WAITING),
	ISERT_HISTOGRAM_ATTR("other_backend", OTHERS, BACKEND),
	ISERT_HISTOGRAM_ATTR("other_fabric", OTHERS, FABRIC),
	NULL,
};
ATTRIBUTE_GROUPS(isert_nexus);

static void isert_nexus_release(struct kobject *kobj)
{
	kfree(container_of(kobj, struct isert_nexus, kobj));
}

static const struct kobj_type isert_nexus_type = {
	.release = isert_nexus_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = isert_nexus_groups,
};

/* Even if this fails, kobject_put() is what frees @nexus. */
int isert_nexus_publish(struct isert_nexus *nexus)
{
	/* A session may have had another backstore at the same LUN. */
	static atomic_t last_id;

	return kobject_init_and_add(&nexus->kobj, &isert_nexus_type, isert_dirs[ISERT_LUNS_DIR],
				    "%u", atomic_inc_return(&last_id));
}
