// SPDX-License-Identifier: GPL-2.0
/*
 * When the target core aborts a command that has reached the backend, it forgets
 * to take it out of the device's task ordering. The next ORDERED command then
 * waits for ever, and every later command of any initiator waits behind that.
 *
 * The only exported way out of the ordering is to fail a command. So a stand-in
 * takes the aborted command's place, and fails.
 */
#include "lio.h"
#include "ordering.h"

static int isert_stand_in_ignore(struct se_cmd *se_cmd)
{
	return 0;
}

static const struct target_core_fabric_ops isert_stand_in_ops = {
	.queue_status		= isert_stand_in_ignore,
	.get_cmd_state		= isert_stand_in_ignore,
	.check_stop_free	= isert_stand_in_ignore,
};

/* For an aborted command that still has SCF_TASK_ATTR_SET. */
void isert_ordering_leave(struct se_cmd *se_cmd)
{
	struct se_cmd stand_in = {};

	__target_init_cmd(&stand_in, &isert_stand_in_ops, se_cmd->se_sess, 0, DMA_NONE,
			  se_cmd->sam_task_attr, se_cmd->sense_buffer, se_cmd->orig_fe_lun, NULL);
	stand_in.se_dev = se_cmd->se_dev;
	stand_in.se_cmd_flags = se_cmd->se_cmd_flags;
	se_cmd->se_cmd_flags &= ~SCF_TASK_ATTR_SET;
	transport_generic_request_failure(&stand_in, TCM_LUN_BUSY);
}
