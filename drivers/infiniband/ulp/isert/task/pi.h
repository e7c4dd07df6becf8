/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PI_H
#define ISERT_PI_H

#include <scsi/scsi_proto.h>

#include "task/task.h"

/* By the CDB: se_cmd->prot_op also covers what LIO inserts and strips by itself. */
static inline bool isert_pi_requested(const struct se_cmd *se_cmd)
{
	const u8 *cdb = se_cmd->t_task_cdb;

	return unlikely(se_cmd->prot_op != TARGET_PROT_NORMAL) &&
	       cdb[cdb[0] == VARIABLE_LENGTH_CMD ? 10 : 1] >> 5;
}

u32 isert_pi_wire_len(const struct se_cmd *se_cmd);
sense_reason_t isert_pi_check(struct isert_conn *conn, struct isert_task *task);
u32 isert_pi_interleave(struct isert_task *task);
sense_reason_t isert_pi_separate(struct isert_task *task);

#endif /* ISERT_PI_H */
