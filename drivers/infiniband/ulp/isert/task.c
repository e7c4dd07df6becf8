// SPDX-License-Identifier: GPL-2.0
/*
 * The life of a command, and the only place that drops our reference to one.
 *
 * LIO gives a SCSI command or task-management function two references. It drops
 * the core's once it has handed us the response, and we drop the fabric's once
 * that is sent. An abort without a response drops both, after isert_aborted_task().
 *
 * LIO never releases a command of ours at shutdown, because isert_tasks_reap()
 * leaves it none. So ->iscsit_unmap_cmd() comes only when both the backend and
 * the adapter are done, and serves as the one release hook.
 */
#include <linux/vmalloc.h>
#include <trace/events/isert.h>

#include "task.h"

/* Long enough for a task-management response to carry the new MaxCmdSN first. */
#define ISERT_ANNOUNCE_DELAY	(HZ / 20)

int isert_tasks_alloc(struct isert_conn *conn)
{
	u32 count = conn->lio->sess->se_sess->sess_tag_pool.sb.depth;

	conn->tasks = vcalloc(count, sizeof(*conn->tasks));
	if (!conn->tasks)
		return -ENOMEM;

	for (; conn->task_count < count; conn->task_count++)
		if (isert_send_init(conn, &conn->tasks[conn->task_count].send))
			return -ENOMEM;
	return 0;
}

/* For the receive context. Returns NULL rather than wait for a tag. */
struct isert_task *isert_task_alloc(struct isert_conn *conn)
{
	struct iscsit_cmd *cmd = iscsit_allocate_cmd(conn->lio, TASK_RUNNING);
	struct isert_task *task;
	u32 active;

	if (unlikely(!cmd))
		return NULL;

	active = atomic_inc_return(&conn->stats.active);
	if (active > conn->stats.peak_active)
		WRITE_ONCE(conn->stats.peak_active, active);

	task = isert_task_of(conn, cmd);
	task->cmd = cmd;
	task->sequenced = false;
	return task;
}

/*
 * Accepts the PDU, and with it its CmdSN. The session has one connection, whose
 * receive context has put the PDUs in order, so there is nothing else to it.
 */
void isert_task_sequence(struct isert_task *task, const struct iscsi_hdr *bhs)
{
	struct iscsit_session *sess = task->cmd->conn->sess;

	task->cmd->init_task_tag = bhs->itt;
	task->sequenced = !(bhs->opcode & ISCSI_OP_IMMEDIATE);
	WRITE_ONCE(sess->exp_cmd_sn, sess->exp_cmd_sn + task->sequenced);
}

/* Returns the task's slot to the window, if it holds one. LIO's builders then do not. */
void isert_task_open_window(struct isert_task *task)
{
	task->cmd->immediate_cmd = !task->sequenced;
	iscsit_increment_maxcmdsn(task->cmd, task->cmd->conn->sess);
}

/* Hides the task from ABORT TASK, for which its tag may soon mean another. */
void isert_task_unlink(struct isert_task *task)
{
	struct iscsit_cmd *cmd = task->cmd;

	if (list_empty(&cmd->i_conn_node))
		return;
	spin_lock_bh(&cmd->conn->cmd_lock);
	list_del_init(&cmd->i_conn_node);
	spin_unlock_bh(&cmd->conn->cmd_lock);
}

void isert_task_return_lent(struct isert_conn *conn, struct isert_task *task)
{
	if (task->lent)
		isert_rq_release(&conn->rq, task->lent);
	task->lent = NULL;
}

/* Ends a parsed SCSI command that has not been executed: with @reason, or as aborted. */
void isert_task_fail(struct isert_task *task, sense_reason_t reason)
{
	struct se_cmd *se_cmd = &task->cmd->se_cmd;

	task->awaits_data = false;
	/* COMPARE AND WRITE's would release a semaphore that it has not taken. */
	se_cmd->transport_complete_callback = NULL;
	transport_generic_request_failure(se_cmd, reason);
}

void isert_task_free(struct isert_task *task)
{
	isert_task_unlink(task);
	iscsit_free_cmd(task->cmd, false);
}

/* ->done() of every response. */
void isert_task_sent(struct isert_conn *conn, struct isert_send *send)
{
	isert_task_free(isert_task_of_send(send));
}

void isert_unmap_cmd(struct iscsit_conn *lio, struct iscsit_cmd *cmd)
{
	struct isert_conn *conn = lio->context;
	struct isert_task *task = isert_task_of(conn, cmd);

	trace_isert_task_free(conn->id, cmd->init_task_tag, 0);
	isert_task_return_lent(conn, task);
	if (task->data.sg)
		isert_buffer_free(&task->data, &conn->pool);
	if (unlikely(task->wire.sg))
		isert_buffer_free(&task->wire, &conn->pool);
	atomic_dec(&conn->stats.active);
	WRITE_ONCE(task->cmd, NULL);
}

void isert_aborted_task(struct iscsit_conn *lio, struct iscsit_cmd *cmd)
{
	struct isert_conn *conn = lio->context;
	struct isert_task *task = isert_task_of(conn, cmd);

	trace_isert_task_abort(conn->id, cmd->init_task_tag, 0);
	isert_task_return_lent(conn, task);
	isert_task_open_window(task);
	iscsit_aborted_task(lio, cmd);

	WRITE_ONCE(conn->watchdog.window_moved, true);
	isert_conn_kick_watchdog(conn, ISERT_ANNOUNCE_DELAY);
}

/* Returns whether the task is free now. */
static bool isert_task_reap(struct isert_task *task)
{
	struct iscsit_cmd *cmd = READ_ONCE(task->cmd);

	if (!cmd)
		return true;
	if (task->awaits_data) {
		isert_task_fail(task, TCM_CHECK_CONDITION_ABORT_CMD);
		return false;
	}
	if (cmd->se_cmd.se_tfo && kref_read(&cmd->se_cmd.cmd_kref) > 1)
		return false;

	/* An abort clears task->cmd before it drops a reference. Else the last one is ours. */
	smp_rmb();
	if (READ_ONCE(task->cmd))
		isert_task_free(task);
	return true;
}

/*
 * Frees every command of a closed connection whose receive context has stopped,
 * each as soon as the core is done with it, since a LUN reset may be waiting for
 * just that one. Letting commands run to their end, where LIO would stop them,
 * also keeps the device's count of unordered commands right.
 *
 * Nothing announces that the core has dropped a reference, so this polls. It
 * waits only while a backend holds commands.
 */
void isert_tasks_reap(struct isert_conn *conn)
{
	long pause = 1;

	for (;;) {
		bool done = true;
		u32 i;

		for (i = 0; i < conn->task_count; i++)
			done &= isert_task_reap(&conn->tasks[i]);
		if (done)
			return;
		schedule_timeout_idle(pause);
		pause = min_t(long, pause * 2, HZ / 20);
	}
}
