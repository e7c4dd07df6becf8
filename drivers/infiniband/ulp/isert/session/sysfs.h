/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SYSFS_H
#define ISERT_SYSFS_H

#include <linux/sysfs.h>

extern const struct attribute_group *isert_conn_groups[];

#endif /* ISERT_SYSFS_H */
