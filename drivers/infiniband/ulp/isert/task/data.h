/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_DATA_H
#define ISERT_DATA_H

#include "task/window.h"

int isert_data_alloc_pages(struct isert_task *task);

/*
 * Only plain reads and writes take entries of any length. pscsi fails longer ones than
 * a page, and the protection code and the core's emulations map one page for each.
 */
static inline bool isert_data_is_plain(const struct isert_task *task)
{
	return isert_task_is_read_or_write(task) && task->se_cmd.prot_op == TARGET_PROT_NORMAL &&
	       !isert_is_passthrough(task->se_cmd.se_dev);
}

/* Whether the immediate data can go to the backend from where it arrived. */
static inline bool isert_data_can_lend(struct isert_conn *conn, const struct isert_recv *recv,
				       u32 len)
{
	return recv->pdu.data_len && conn->rq->layout.aligned && !recv->pdu.ahs_len &&
	       (recv->pdu.data_len == len || PAGE_ALIGNED(recv->pdu.data_len)) &&
	       isert_window_may_lend(conn);
}

/* @recv is the PDU of a command that sends data, and else NULL. It may become task->lent. */
static inline sense_reason_t isert_data_alloc(struct isert_task *task, struct isert_recv *recv)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	struct isert_conn *conn = task->conn;
	u32 len = se_cmd->data_length;
	int err;

	if (unlikely(!len))
		return TCM_NO_SENSE;

	if (unlikely(!isert_data_is_plain(task))) {
		err = isert_data_alloc_pages(task);
	} else if (recv && isert_data_can_lend(conn, recv, len)) {
		err = isert_buffer_alloc_after(&task->data, conn->pool, len, recv);
		isert_window_lend(task, recv);
	} else {
		err = isert_buffer_alloc(&task->data, conn->pool, len);
	}
	if (unlikely(err))
		return TCM_OUT_OF_RESOURCES;

	se_cmd->t_data_sg = task->data.sg;
	se_cmd->t_data_nents = task->data.nents;
	se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_SG_TO_MEM_NOALLOC;
	return TCM_NO_SENSE;
}

#endif /* ISERT_DATA_H */
