/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TASK_SYSFS_H
#define ISERT_TASK_SYSFS_H

#include "task/nexus.h"

int isert_nexus_publish(struct isert_nexus *nexus);

#endif /* ISERT_TASK_SYSFS_H */
