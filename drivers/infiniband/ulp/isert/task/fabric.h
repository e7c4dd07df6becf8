/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_FABRIC_H
#define ISERT_FABRIC_H

#include "task/task.h"

void isert_fabric_init(struct isert_task *task, struct scsi_lun *lun, enum dma_data_direction dir);
void isert_fabric_refuse(struct isert_task *task, sense_reason_t reason);
void isert_fabric_drained(struct isert_task *task);

#endif /* ISERT_FABRIC_H */
