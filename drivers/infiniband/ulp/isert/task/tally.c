// SPDX-License-Identifier: GPL-2.0
/* The tally of commands that end in some unusual way. */
#include "task/tally.h"

/* An abort is counted as it is asked for, and a unit attention is only news. */
void isert_tally_failure(struct isert_kind_tally *tally, const struct isert_task *task)
{
	const struct se_cmd *se_cmd = &task->se_cmd;
	struct scsi_sense_hdr sense;

	if (task->silenced || se_cmd->scsi_status == SAM_STAT_TASK_ABORTED)
		return;
	if (se_cmd->scsi_status == SAM_STAT_CHECK_CONDITION &&
	    scsi_normalize_sense(task->sense, sizeof(task->sense), &sense) &&
	    sense.sense_key == UNIT_ATTENTION)
		return;
	tally->failed++;
}

/* It never reached the backend, so all of its time was waiting. */
void isert_tally_cancelled(struct isert_kind_tally *tally, const struct isert_task *task)
{
	s64 ns = task->times.finished - task->times.arrived;

	isert_histogram_add(&tally->stages[ISERT_STAGE_TOTAL], ns);
	isert_histogram_add(&tally->stages[ISERT_STAGE_WAITING], ns);
}
