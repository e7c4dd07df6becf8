// SPDX-License-Identifier: GPL-2.0
/*
 * T10 protection information on the wire, in software. The wire has eight bytes
 * of it after each block, while LIO keeps it in a list of its own. The transfer
 * therefore goes through task->wire, at the cost of one copy.
 */
#include <linux/t10-pi.h>

#include "task/pi.h"

u32 isert_pi_wire_len(const struct se_cmd *se_cmd)
{
	return se_cmd->data_length + se_cmd->prot_length;
}

/* For such a command LIO takes the length from the CDB, and checks it against nothing. */
sense_reason_t isert_pi_check(struct isert_conn *conn, struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u32 blocks = se_cmd->data_length / se_cmd->se_dev->dev_attrib.block_size;
	u32 len = isert_pi_wire_len(se_cmd);

	if (!conn->params.protection ||
	    se_cmd->prot_length != blocks * sizeof(struct t10_pi_tuple))
		return TCM_INVALID_CDB_FIELD;

	if (len != task->expected_len) {
		if (se_cmd->data_direction != DMA_FROM_DEVICE)
			return TCM_INVALID_FIELD_IN_COMMAND_IU;
		se_cmd->se_cmd_flags |= len > task->expected_len ? SCF_OVERFLOW_BIT :
								   SCF_UNDERFLOW_BIT;
		se_cmd->residual_count = max(len, task->expected_len) -
					 min(len, task->expected_len);
	}
	return TCM_NO_SENSE;
}

static void isert_pi_copy(struct isert_cursor *wire, struct isert_cursor *lio, u32 len,
			  bool to_wire)
{
	while (len) {
		u32 part = min(len, wire->sg->length - wire->offset);
		void *lio_addr = isert_cursor_next(lio, &part);
		void *wire_addr = isert_cursor_next(wire, &part);

		if (to_wire)
			memcpy(wire_addr, lio_addr, part);
		else
			memcpy(lio_addr, wire_addr, part);
		len -= part;
	}
}

/* Returns the number of blocks. */
static u32 isert_pi_convert(struct isert_task *task, bool to_wire)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u32 block_size = se_cmd->se_dev->dev_attrib.block_size;
	u32 i, blocks = se_cmd->data_length / block_size;
	struct isert_cursor wire = { task->wire.sg };
	struct isert_cursor data = { se_cmd->t_data_sg };
	struct isert_cursor tuples = { se_cmd->t_prot_sg };

	for (i = 0; i < blocks; i++) {
		isert_pi_copy(&wire, &data, block_size, to_wire);
		isert_pi_copy(&wire, &tuples, sizeof(struct t10_pi_tuple), to_wire);
	}
	return blocks;
}

/* Fills task->wire from a completed read, and returns its length. */
u32 isert_pi_interleave(struct isert_task *task)
{
	isert_pi_convert(task, true);
	return isert_pi_wire_len(&task->se_cmd);
}

/* Hands a write's data to LIO and checks it, before any of it reaches the backend. */
sense_reason_t isert_pi_separate(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u32 blocks = isert_pi_convert(task, false);

	return sbc_dif_verify(se_cmd, se_cmd->t_task_lba, blocks, 0, se_cmd->t_prot_sg, 0);
}
