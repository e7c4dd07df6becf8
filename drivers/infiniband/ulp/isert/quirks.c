// SPDX-License-Identifier: GPL-2.0
/* Ways round faults of LIO that would hang a portal group, or hang or corrupt a LUN. */
#include "quirks.h"

static int isert_stand_in_ignore(struct se_cmd *se_cmd)
{
	return 0;
}

static const struct target_core_fabric_ops isert_stand_in_ops = {
	.queue_status		= isert_stand_in_ignore,
	.get_cmd_state		= isert_stand_in_ignore,
	.check_stop_free	= isert_stand_in_ignore,
};

/*
 * When the core aborts a command that has reached the backend, it leaves it in the
 * device's task ordering, with SCF_TASK_ATTR_SET. The next ORDERED command then
 * waits for ever, and every later command of any initiator waits behind that.
 *
 * The only exported way out of the ordering is to fail a command. So a stand-in
 * takes the aborted command's place, and fails.
 */
void isert_quirk_leave_ordering(struct se_cmd *se_cmd)
{
	/* Not on the stack: it holds a work item. */
	struct se_cmd *stand_in = kzalloc(sizeof(*stand_in), GFP_NOIO | __GFP_NOFAIL);

	__target_init_cmd(stand_in, &isert_stand_in_ops, se_cmd->se_sess, 0, DMA_NONE,
			  se_cmd->sam_task_attr, se_cmd->sense_buffer, se_cmd->orig_fe_lun, NULL);
	stand_in->se_dev = se_cmd->se_dev;
	stand_in->se_cmd_flags = se_cmd->se_cmd_flags;
	se_cmd->se_cmd_flags &= ~SCF_TASK_ATTR_SET;
	transport_generic_request_failure(stand_in, TCM_LUN_BUSY);
	kfree(stand_in);
}

static sense_reason_t isert_execute_with_callback(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);

	se_cmd->execute_cmd = task->deferred.execute;
	se_cmd->transport_complete_callback = task->deferred.callback;
	return se_cmd->execute_cmd(se_cmd);
}

/*
 * COMPARE AND WRITE's callback releases the semaphore that makes it atomic, even
 * if the command ends before taking it, as on a unit attention. After that two can
 * run at once. So the callback is installed only when the command is executed.
 */
void isert_quirk_defer_callback(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	task->deferred.execute = se_cmd->execute_cmd;
	task->deferred.callback = se_cmd->transport_complete_callback;
	se_cmd->execute_cmd = isert_execute_with_callback;
	se_cmd->transport_complete_callback = NULL;
}

/*
 * A session ends with its connection, yet LIO starts Time2Retain if a new login is
 * replacing it. That timer would do nothing, but can deadlock on the portal group's
 * locks. LIO does not start it for a session that is being continued.
 */
void isert_quirk_skip_time2retain(struct iscsit_conn *lio)
{
	if (lio->conn_state == TARG_CONN_STATE_CLEANUP_WAIT)
		atomic_set(&lio->sess->session_continuation, 1);
}
