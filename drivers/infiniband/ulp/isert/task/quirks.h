/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_QUIRKS_H
#define ISERT_QUIRKS_H

#include "task/task.h"

void isert_quirk_leave_ordering(struct se_cmd *se_cmd);
void isert_quirk_guard_caw(struct isert_task *task);
void isert_quirk_cap_block_limits(struct isert_task *task);
void isert_quirk_cap_mode_sense(struct se_cmd *se_cmd);

#endif /* ISERT_QUIRKS_H */
