/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_DATA_H
#define ISERT_DATA_H

#include "task/nexus.h"
#include "task/window.h"

void isert_data_plan_pages(struct isert_task *task);
int isert_data_alloc_pages(struct isert_task *task);
void isert_data_wait(struct isert_task *task, int err);
void isert_data_starve(struct isert_task *task, int err);

static inline struct isert_source isert_data_source(struct isert_task *task)
{
	return (struct isert_source){ &task->nexus->bin, &task->claim };
}

/*
 * For a command that has been parsed; a cancelled one may lose its device. Only plain reads
 * and writes take entries of any length. pscsi fails longer ones than a page, and the
 * protection code and the core's emulations map one page for each.
 */
static inline void isert_data_plan(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_SG_TO_MEM_NOALLOC;
	if (likely(isert_task_is_read_or_write(task) && se_cmd->prot_op == TARGET_PROT_NORMAL &&
		   !isert_is_passthrough(se_cmd->se_dev)))
		task->layout = ISERT_LAYOUT_PLAIN;
	else
		isert_data_plan_pages(task);
}

/* Whether the immediate data can go to the backend from where it arrived. */
static inline bool isert_data_can_lend(struct isert_conn *conn, const struct isert_recv *recv,
				       u32 len)
{
	return recv->pdu.data_len && conn->rq->stock.lendable && !recv->pdu.ahs_len &&
	       (recv->pdu.data_len == len || PAGE_ALIGNED(recv->pdu.data_len)) &&
	       isert_window_may_lend(conn);
}

/**
 * isert_data_alloc() - give a command its buffers
 * @task: a command that has been planned
 * @recv: its PDU if it sends data, and else NULL; it may become @task->lent
 *
 * Return: 0, or an errno for isert_data_wait(), after isert_task_drop_data().
 */
static inline int isert_data_alloc(struct isert_task *task, struct isert_recv *recv)
{
	u32 len = task->se_cmd.data_length;
	int err;

	if (unlikely(!len))
		return 0;
	if (unlikely(task->layout != ISERT_LAYOUT_PLAIN))
		return isert_data_alloc_pages(task);
	if (!recv || !isert_data_can_lend(task->conn, recv, len))
		return isert_buffer_alloc(&task->data, isert_data_source(task), len);

	err = isert_buffer_alloc_after(&task->data, isert_data_source(task), len, recv);
	if (likely(!err))
		isert_window_lend(task, recv);
	return err;
}

/* As the command starts. */
static inline void isert_data_hand_over(struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	if (unlikely(!task->data.sg))
		return;
	se_cmd->t_data_sg = task->data.sg;
	se_cmd->t_data_nents = task->data.nents;
	if (unlikely(task->tuples.sg)) {
		se_cmd->t_prot_sg = task->tuples.sg;
		se_cmd->t_prot_nents = task->tuples.nents;
	}
}

#endif /* ISERT_DATA_H */
