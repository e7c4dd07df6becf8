/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PI_H
#define ISERT_PI_H

#include "task.h"

bool isert_pi_requested(const struct se_cmd *se_cmd);
sense_reason_t isert_pi_prepare(struct isert_conn *conn, struct isert_task *task);
u32 isert_pi_interleave(struct isert_task *task);
sense_reason_t isert_pi_separate(struct isert_task *task);

#endif /* ISERT_PI_H */
