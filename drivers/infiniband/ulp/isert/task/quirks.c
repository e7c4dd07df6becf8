// SPDX-License-Identifier: GPL-2.0
/* Ways round faults of the target core that would harm a LUN or the host. */
#include "task/quirks.h"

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

/*
 * Runs when the read of a COMPARE AND WRITE has ended. LIO's own callback warns of a read
 * error, and in Linux 6.1 goes on to write although the command has been aborted. And it
 * leaves the command marked as complete, so that no reset would wait for the write.
 */
static sense_reason_t isert_caw_compare(struct se_cmd *se_cmd, bool success, int *post_ret)
{
	unsigned long flags;
	bool aborted;

	spin_lock_irqsave(&se_cmd->t_state_lock, flags);
	aborted = se_cmd->transport_state & CMD_T_ABORTED;
	if (success && !aborted)
		se_cmd->transport_state &= ~CMD_T_COMPLETE;
	spin_unlock_irqrestore(&se_cmd->t_state_lock, flags);
	if (success && !aborted)
		return isert_task_of(se_cmd)->caw.compare(se_cmd, true, post_ret);

	se_cmd->transport_complete_callback = NULL;
	up(&se_cmd->se_dev->caw_sem);
	return TCM_CHECK_CONDITION_ABORT_CMD;
}

static sense_reason_t isert_caw_execute(struct se_cmd *se_cmd)
{
	se_cmd->execute_cmd = isert_task_of(se_cmd)->caw.execute;
	se_cmd->transport_complete_callback = isert_caw_compare;
	return se_cmd->execute_cmd(se_cmd);
}

/*
 * COMPARE AND WRITE's callback releases the semaphore that makes it atomic, even
 * if the command ends before taking it, as on a unit attention. After that two can
 * run at once. So a callback is installed only when the command is executed.
 */
void isert_quirk_guard_caw(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	task->caw.execute = se_cmd->execute_cmd;
	task->caw.compare = se_cmd->transport_complete_callback;
	se_cmd->execute_cmd = isert_caw_execute;
	se_cmd->transport_complete_callback = NULL;
}

/*
 * The Block Limits page promises whatever the backend could take. LIO has a way for a
 * fabric to lower that, but with it would shorten a longer read, and report success.
 */
void isert_quirk_cap_block_limits(struct isert_task *task)
{
	const u32 block_limits_page = 0xb0, max_len_offset = 8, optimal_len_offset = 12;
	const struct se_cmd *se_cmd = &task->se_cmd;
	const u8 *cdb = se_cmd->t_task_cdb;
	u32 offset, most;

	if (!(cdb[1] & 1) || cdb[2] != block_limits_page)
		return;

	most = ISERT_MAX_COMMAND_LEN / max(se_cmd->se_dev->dev_attrib.block_size, 1U);
	for (offset = max_len_offset; offset <= optimal_len_offset; offset += sizeof(u32)) {
		u32 blocks;

		if (se_cmd->data_length < offset + sizeof(u32))
			return;
		/* 0 is no limit in the one, and no advice in the other. */
		blocks = get_unaligned_be32(sg_virt(task->data.sg) + offset);
		if (blocks > most || (!blocks && offset == max_len_offset))
			put_unaligned_be32(most, sg_virt(task->data.sg) + offset);
	}
}

/*
 * For a write-protected LUN, pscsi maps the data of MODE SENSE as that completes, in an
 * interrupt. With more than one page that is a kernel BUG, so it is asked for no more.
 */
void isert_quirk_cap_mode_sense(struct se_cmd *se_cmd)
{
	const u32 allocation_len_offset = 7;
	u8 *cdb = se_cmd->t_task_cdb;

	if ((cdb[0] != MODE_SENSE && cdb[0] != MODE_SENSE_10) || se_cmd->data_length <= PAGE_SIZE ||
	    !target_lun_is_rdonly(se_cmd))
		return;

	se_cmd->se_cmd_flags |= SCF_UNDERFLOW_BIT;
	se_cmd->residual_count = se_cmd->data_length - PAGE_SIZE;
	se_cmd->data_length = PAGE_SIZE;
	if (cdb[0] == MODE_SENSE_10)
		put_unaligned_be16(min_t(u32, get_unaligned_be16(cdb + allocation_len_offset),
					 PAGE_SIZE), cdb + allocation_len_offset);
}
