/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SYSFS_H
#define ISERT_SYSFS_H

#include <linux/kobject.h>

/* A read-only attribute of a struct isert_@object, which @value refers to as @object. */
#define ISERT_ATTR(object, name, format, value)							\
static ssize_t name##_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)	\
{												\
	const struct isert_##object *(object) = container_of(kobj, struct isert_##object, kobj);\
												\
	return sysfs_emit(buf, format "\n", value);						\
}												\
static struct kobj_attribute name##_attr = __ATTR_RO(name)

extern struct kobject *isert_portals_dir;
extern struct kobject *isert_connections_dir;
extern const struct attribute_group *isert_conn_groups[];

int isert_sysfs_init(void);
void isert_sysfs_exit(void);

#endif /* ISERT_SYSFS_H */
