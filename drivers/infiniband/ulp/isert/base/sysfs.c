// SPDX-License-Identifier: GPL-2.0
/* The directories of /sys/kernel/isert, and the budget's files; see Documentation/ABI. */
#include "base/budget.h"
#include "base/sysfs.h"

static struct kobject *isert_top_dir;
struct kobject *isert_dirs[ISERT_DIRS];

#define ISERT_BUDGET_ATTR(name, figure)								\
static ssize_t name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)	\
{												\
	return sysfs_emit(buf, "%llu\n", isert_budget_read().figure);				\
}												\
static struct kobj_attribute name##_attr = __ATTR_RO(name)

ISERT_BUDGET_ATTR(limit_bytes, limit);
ISERT_BUDGET_ATTR(used_bytes, used);
ISERT_BUDGET_ATTR(peak_bytes, peak);
ISERT_BUDGET_ATTR(reserved_bytes, reserved);
ISERT_BUDGET_ATTR(waiting, waiting);
ISERT_BUDGET_ATTR(waits, waits);

static struct attribute *isert_budget_attrs[] = {
	&limit_bytes_attr.attr,
	&used_bytes_attr.attr,
	&peak_bytes_attr.attr,
	&reserved_bytes_attr.attr,
	&waiting_attr.attr,
	&waits_attr.attr,
	NULL,
};

static const struct attribute_group isert_budget_group = {
	.name = "memory",
	.attrs = isert_budget_attrs,
};

void isert_sysfs_exit(void)
{
	int dir;

	for (dir = 0; dir < ISERT_DIRS; dir++)
		kobject_put(isert_dirs[dir]);
	kobject_put(isert_top_dir);
}

int isert_sysfs_init(void)
{
	static const char *const names[ISERT_DIRS] = {
		[ISERT_PORTALS_DIR] = "portals",
		[ISERT_CONNECTIONS_DIR] = "connections",
		[ISERT_LUNS_DIR] = "luns",
		[ISERT_HISTORY_DIR] = "history",
	};
	int dir, err;

	isert_top_dir = kobject_create_and_add("isert", kernel_kobj);
	if (!isert_top_dir)
		return -ENOMEM;

	err = sysfs_create_group(isert_top_dir, &isert_budget_group);
	for (dir = 0; dir < ISERT_DIRS && !err; dir++) {
		isert_dirs[dir] = kobject_create_and_add(names[dir], isert_top_dir);
		if (!isert_dirs[dir])
			err = -ENOMEM;
	}
	if (err)
		isert_sysfs_exit();
	return err;
}
