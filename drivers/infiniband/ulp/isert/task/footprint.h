/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_FOOTPRINT_H
#define ISERT_FOOTPRINT_H

#include "task/task.h"

int isert_footprint_read(struct isert_task *task);

#endif /* ISERT_FOOTPRINT_H */
