/* SPDX-License-Identifier: GPL-2.0 */
/* The one place where a command enters the target core's execution, and so a backend. */
#ifndef ISERT_EXECUTE_H
#define ISERT_EXECUTE_H

#include <trace/events/isert.h>

#include "task/data.h"
#include "task/pi.h"

/* In a worker, which may sleep here for as long as the backend likes. @task may then be gone. */
static inline void isert_execute(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	bool has_data_out = isert_task_has_data_out(task);
	int err = has_data_out ? 0 : isert_data_alloc(task, NULL);
	sense_reason_t reason;

	if (unlikely(err)) {
		isert_data_starve(task, err);
		return;
	}

	trace_isert_task_execute(task->conn->id, se_cmd, se_cmd->data_length);
	isert_data_hand_over(task);
	if (has_data_out) {
		reason = unlikely(task->wire.sg) ? isert_pi_separate(task) : TCM_NO_SENSE;
		if (likely(!reason))
			target_execute_cmd(se_cmd);
	} else {
		/* Not target_submit(): it may hand all commands to one work item of the core's. */
		reason = transport_generic_new_cmd(se_cmd);
	}
	if (unlikely(reason))
		transport_generic_request_failure(se_cmd, reason);
}

#endif /* ISERT_EXECUTE_H */
