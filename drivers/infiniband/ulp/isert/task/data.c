// SPDX-License-Identifier: GPL-2.0
/*
 * Memory for a command's data. It is always ours and never the target core's, since
 * the adapter may still be using it when the core lets go of an aborted command.
 */
#include "task/data.h"
#include "task/pi.h"

/* In entries of one page. */
int isert_data_alloc_pages(struct isert_task *task)
{
	struct isert_pool *pool = task->conn->pool;
	struct se_cmd *se_cmd = &task->se_cmd;
	struct scatterlist *sg;

	if (isert_buffer_alloc_pages(&task->data, pool, se_cmd->data_length))
		return -ENOMEM;
	/* The emulations count on zeroed pages. */
	if (!(se_cmd->se_cmd_flags & SCF_SCSI_DATA_CDB))
		for (sg = task->data.sg; sg; sg = sg_next(sg))
			clear_page(sg_virt(sg));
	if (isert_pi_requested(se_cmd))
		return isert_buffer_alloc(&task->wire, pool, isert_pi_wire_len(se_cmd));
	return 0;
}
