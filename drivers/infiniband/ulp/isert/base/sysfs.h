/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_BASE_SYSFS_H
#define ISERT_BASE_SYSFS_H

#include <linux/kobject.h>

/* A read-only attribute of a struct isert_@object, which the values refer to as @object. */
#define ISERT_ATTR(object, name, format, ...)							\
static ssize_t name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)	\
{												\
	struct isert_##object *(object) = container_of(kobj, struct isert_##object, kobj);	\
												\
	return sysfs_emit(buf, format "\n", __VA_ARGS__);					\
}												\
static struct kobj_attribute name##_attr = __ATTR_RO(name)

/* A number may be out of date by the time that it is read anyway. */
#define ISERT_NUMBER_ATTR(object, name, value) \
	ISERT_ATTR(object, name, "%llu", data_race((u64)(value))) /* a snapshot, for people */

/* One of several read-only attributes that share a function. */
struct isert_indexed_attr {
	struct kobj_attribute attr;
	u32 index;
};

#define ISERT_INDEXED_ATTR(file, function, number) \
	((struct isert_indexed_attr){ { .attr = { (file), 0444 }, .show = (function) }, (number) })

static inline u32 isert_attr_index(const struct kobj_attribute *attr)
{
	return container_of(attr, struct isert_indexed_attr, attr)->index;
}

enum isert_dir {
	ISERT_PORTALS_DIR,
	ISERT_CONNECTIONS_DIR,
	ISERT_LUNS_DIR,
	ISERT_HISTORY_DIR,
	ISERT_DIRS,
};

extern struct kobject *isert_dirs[ISERT_DIRS];

int isert_sysfs_init(void);
void isert_sysfs_exit(void);

#endif /* ISERT_BASE_SYSFS_H */
