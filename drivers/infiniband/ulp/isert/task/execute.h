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
	sense_reason_t reason;

	trace_isert_task_execute(task->conn->id, task->itt, se_cmd->data_length);
	if (isert_task_has_data_out(task)) {
		reason = unlikely(task->wire.sg) ? isert_pi_separate(task) : TCM_NO_SENSE;
		if (likely(!reason))
			target_execute_cmd(se_cmd);
	} else {
		/* Not target_submit(): it may hand all commands to one work item of the core's. */
		reason = isert_data_alloc(task, NULL) ?: transport_generic_new_cmd(se_cmd);
	}
	if (unlikely(reason))
		transport_generic_request_failure(se_cmd, reason);
}

#endif /* ISERT_EXECUTE_H */
