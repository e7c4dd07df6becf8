// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for a command's data. It is always ours and never the target core's, since
 * the adapter may still be using it when the core lets go of an aborted command.
 *
 * A command that cannot have all of it keeps none while it waits. Those that each kept
 * a part could wait for one another.
 */
#include "task/data.h"
#include "task/pi.h"

static int isert_data_alloc_zeroed(struct isert_buffer *buffer, struct isert_source from, u32 len)
{
	int err = isert_buffer_alloc_pages(buffer, from, len);
	struct scatterlist *sg;

	for (sg = buffer->sg; sg && !err; sg = sg_next(sg))
		clear_page(sg_virt(sg));
	return err;
}

/* isert_data_alloc() for any layout but the plain one. */
int isert_data_alloc_pages(struct isert_task *task)
{
	struct isert_source from = isert_data_source(task);
	struct se_cmd *se_cmd = &task->se_cmd;
	int err;

	if (task->layout == ISERT_LAYOUT_ZEROED_PAGES)
		err = isert_data_alloc_zeroed(&task->data, from, se_cmd->data_length);
	else
		err = isert_buffer_alloc_pages(&task->data, from, se_cmd->data_length);
	if (!err && se_cmd->prot_length)
		err = isert_data_alloc_zeroed(&task->tuples, from, se_cmd->prot_length);
	if (!err && task->layout == ISERT_LAYOUT_PROTECTED)
		err = isert_buffer_alloc(&task->wire, from, isert_pi_wire_len(se_cmd));
	return err;
}

/* isert_data_plan() for those. */
void isert_data_plan_pages(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	if (isert_pi_requested(se_cmd))
		task->layout = ISERT_LAYOUT_PROTECTED;
	else if (se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB)
		task->layout = ISERT_LAYOUT_PAGES;
	else
		/* The emulations count on that. */
		task->layout = ISERT_LAYOUT_ZEROED_PAGES;

	if (se_cmd->prot_length && se_cmd->data_length)
		se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_PROT_SG_TO_MEM_NOALLOC;
}

static void isert_data_claim(struct isert_task *task)
{
	const struct se_cmd *se_cmd = &task->se_cmd;
	u32 cost = isert_buffer_cost(se_cmd->data_length);

	if (task->layout != ISERT_LAYOUT_PLAIN)
		cost += isert_buffer_cost(se_cmd->prot_length);
	if (task->layout == ISERT_LAYOUT_PROTECTED)
		cost += isert_buffer_cost(isert_pi_wire_len(se_cmd));
	isert_claim_file(&task->nexus->bin.purse, &task->claim, cost);
}

/* For a command that has dropped its data after @err. The receive context runs when it is time. */
void isert_data_wait(struct isert_task *task, int err)
{
	if (err == -EAGAIN)
		isert_data_claim(task);
	else
		/* Nothing says when the host has memory again. */
		isert_conn_hurry_watchdog(task->conn);
}

/* In a worker, whose read has got no memory: lets it wait where it can still be cancelled. */
void isert_data_starve(struct isert_task *task, int err)
{
	struct isert_conn *conn = task->conn;

	isert_task_drop_data(task, false);
	spin_lock(&conn->tasks->lock);
	/* Whoever did either has passed it over, as one that had started. */
	if (isert_task_aborted(task) || isert_conn_closing(conn)) {
		target_complete_cmd(&task->se_cmd, SAM_STAT_BUSY);
	} else {
		isert_task_move(task, ISERT_TASK_STARVED);
		list_add_tail(&task->starved_node, &conn->tasks->starved);
		isert_data_wait(task, err);
	}
	spin_unlock(&conn->tasks->lock);
}
