// SPDX-License-Identifier: GPL-2.0
/*
 * SCSI commands and task-management functions as the target core sees them.
 *
 * LIO's iSCSI layer gives us the session, but the commands carry our own fabric
 * operations. Its per-command state serves TCP and error recovery, costs a fifth
 * of a small I/O, and never tells a transport that a command has been released.
 *
 * A command has two references. The core drops one when it has given us the
 * outcome, and we drop the other when the response is sent or abandoned. An abort
 * without a response drops both. The callbacks always succeed, since the core
 * would answer an error by repeating the call.
 */
#include <trace/events/isert.h>

#include "fabric.h"
#include "pi.h"
#include "quirks.h"
#include "response.h"

/* Long enough for a task-management response to carry the new MaxCmdSN first. */
#define ISERT_ANNOUNCE_DELAY	(HZ / 20)

static void isert_fabric_sent(struct isert_conn *conn, struct isert_send *send)
{
	target_put_sess_cmd(&isert_task_of_send(send)->se_cmd);
}

static u32 isert_build_sense(struct isert_tx *tx, const struct se_cmd *se_cmd)
{
	u32 sense_len = min_t(u32, se_cmd->scsi_sense_length, TRANSPORT_SENSE_BUFFER);
	u32 len = sizeof(__be16) + sense_len;

	BUILD_BUG_ON(sizeof(tx->data) < ALIGN(ISCSI_SENSE_BUFFER_LEN, ISCSI_PAD_LEN));
	memset(tx->data, 0, sizeof(tx->data));
	put_unaligned_be16(sense_len, tx->data);
	memcpy(tx->data + sizeof(__be16), se_cmd->sense_buffer, sense_len);
	hton24(tx->hdr.bhs.dlength, len);
	return ALIGN(len, ISCSI_PAD_LEN);
}

static u32 isert_build_status(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_scsi_rsp *rsp = isert_build_response(conn, task, ISCSI_OP_SCSI_CMD_RSP);
	u32 flags = task->se_cmd.se_cmd_flags, len = ISERT_HDR_LEN;

	atomic_long_inc(&conn->lio->sess->rsp_pdus);
	rsp->cmd_status = task->se_cmd.scsi_status;
	if (unlikely(flags & (SCF_OVERFLOW_BIT | SCF_UNDERFLOW_BIT))) {
		rsp->flags |= flags & SCF_OVERFLOW_BIT ? ISCSI_FLAG_CMD_OVERFLOW :
							 ISCSI_FLAG_CMD_UNDERFLOW;
		rsp->residual_count = cpu_to_be32(task->se_cmd.residual_count);
	}
	if (unlikely(flags & (SCF_TRANSPORT_TASK_SENSE | SCF_EMULATED_TASK_SENSE)))
		len += isert_build_sense(send->tx, &task->se_cmd);

	if (task->has_stag && conn->remote_invalidation)
		isert_send_invalidate(send, task->rw.rkey);
	return len;
}

static const struct isert_send_ops isert_status_ops = {
	.build = isert_build_status,
	.done = isert_fabric_sent,
};

static int isert_fabric_respond(struct isert_task *task, u32 len)
{
	struct isert_conn *conn = task->conn;

	trace_isert_task_respond(conn->id, task->itt, len);
	/* The core's completion work may sleep, and holds no lock. */
	if (isert_tasks_active(conn) < ISERT_MIN_BATCH && current_work() == &task->se_cmd.work)
		isert_sq_post(conn, &task->send, &isert_status_ops);
	else
		isert_sq_queue(conn, &task->send, &isert_status_ops);
	/* After the queueing, for isert_fabric_await_statuses(). The core's reference keeps it. */
	smp_store_release(&task->owes_status, false);
	return 0;
}

static int isert_queue_status(struct se_cmd *se_cmd)
{
	/* Only with TASK ABORTED. */
	if (unlikely(se_cmd->se_cmd_flags & SCF_TASK_ATTR_SET))
		isert_quirk_leave_ordering(se_cmd);
	return isert_fabric_respond(isert_task_of(se_cmd), 0);
}

static int isert_queue_data_in(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);
	struct scatterlist *sg = se_cmd->t_data_sg;
	u32 len = se_cmd->data_length;

	if (unlikely(task->wire.sg)) {
		len = isert_pi_interleave(task);
		sg = task->wire.sg;
	}

	/* The iSER header gives no length for the initiator's buffer; only the command does. */
	len = min(len, task->expected_len);
	if (likely(len)) {
		task->rw.next = (struct isert_cursor){ sg };
		task->rw.left = len;
		task->rw.dir = DMA_TO_DEVICE;
		task->send.rw = &task->rw;
		atomic_long_add(len, &task->conn->lio->sess->tx_data_octets);
		atomic64_add(len, &task->conn->stats.read_bytes);
	}
	return isert_fabric_respond(task, len);
}

static u32 isert_build_tmf_response(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_tm_rsp *rsp = isert_build_response(conn, task, ISCSI_OP_SCSI_TMFUNC_RSP);

	rsp->response = task->result;
	return ISERT_HDR_LEN;
}

/* On this response the initiator withdraws the buffers of the tasks that it has named. */
static const struct isert_send_ops isert_tmf_ops = {
	.build = isert_build_tmf_response,
	.done = isert_fabric_sent,
	.barrier = true,
};

/* The core aborts no command that has completed, nor waits until it has given us the status. */
static void isert_fabric_await_statuses(struct isert_conn *conn)
{
	struct isert_task *task;

	for (task = conn->tasks; task < conn->tasks + conn->task_count; task++)
		/* Pairs with isert_fabric_respond(). */
		while (smp_load_acquire(&task->owes_status) &&
		       (READ_ONCE(task->se_cmd.transport_state) & CMD_T_COMPLETE))
			schedule_timeout_idle(1);
}

static void isert_queue_tm_rsp(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);

	switch (se_cmd->se_tmr_req->response) {
	case TMR_FUNCTION_COMPLETE:
		task->result = ISCSI_TMF_RSP_COMPLETE;
		break;
	case TMR_TASK_DOES_NOT_EXIST:
		task->result = ISCSI_TMF_RSP_NO_TASK;
		break;
	case TMR_TASK_MGMT_FUNCTION_NOT_SUPPORTED:
		task->result = ISCSI_TMF_RSP_NOT_SUPPORTED;
		break;
	default:
		task->result = ISCSI_TMF_RSP_REJECTED;
	}
	isert_fabric_await_statuses(task->conn);
	isert_sq_queue(task->conn, &task->send, &isert_tmf_ops);
}

static void isert_aborted_task(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);
	struct isert_conn *conn = task->conn;

	trace_isert_task_abort(conn->id, task->itt, 0);
	if (se_cmd->se_cmd_flags & SCF_TASK_ATTR_SET)
		isert_quirk_leave_ordering(se_cmd);
	WRITE_ONCE(task->owes_status, false);
	isert_task_open_window(conn, task);
	WRITE_ONCE(conn->watchdog.window_moved, true);
	isert_conn_kick_watchdog(conn, ISERT_ANNOUNCE_DELAY);
}

/* Called inside transport_generic_new_cmd(); isert_write_start() goes on from there. */
static int isert_write_pending(struct se_cmd *se_cmd)
{
	return 0;
}

static int isert_get_cmd_state(struct se_cmd *se_cmd)
{
	return isert_task_of(se_cmd)->owes_status;
}

static void isert_release_cmd(struct se_cmd *se_cmd)
{
	isert_task_put(isert_task_of(se_cmd));
}

/* The core takes all else from the portal group's operations. */
static const struct target_core_fabric_ops isert_fabric_ops = {
	.module			= THIS_MODULE,
	.fabric_name		= "iSER",
	.write_pending		= isert_write_pending,
	.queue_data_in		= isert_queue_data_in,
	.queue_status		= isert_queue_status,
	.queue_tm_rsp		= isert_queue_tm_rsp,
	.aborted_task		= isert_aborted_task,
	.get_cmd_state		= isert_get_cmd_state,
	.check_stop_free	= target_put_sess_cmd,
	.release_cmd		= isert_release_cmd,
};

/* From here on the task ends through its references. Needs task->itt and ->expected_len. */
void isert_fabric_init(struct isert_task *task, struct scsi_lun *lun, enum dma_data_direction dir,
		       int attribute)
{
	struct se_session *se_sess = task->conn->lio->sess->se_sess;
	struct se_cmd *se_cmd = &task->se_cmd;

	memset(se_cmd, 0, sizeof(*se_cmd));
	memset(task->sense, 0, sizeof(task->sense));
	__target_init_cmd(se_cmd, &isert_fabric_ops, se_sess, task->expected_len, dir, attribute,
			  task->sense, scsilun_to_int(lun), NULL);
	se_cmd->tag = (__force u32)task->itt;
	/* Without a command counter, this cannot fail. */
	target_get_sess_cmd(se_cmd, true);
}

/* Ends a command that has not been executed: with @reason, or as aborted if it has been. */
void isert_fabric_refuse(struct isert_task *task, sense_reason_t reason)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	if (se_cmd->se_cmd_flags & SCF_SUPPORTED_SAM_OPCODE) {
		transport_generic_request_failure(se_cmd, reason);
		return;
	}
	/* The core could not parse it, and it may have no device. */
	transport_send_check_condition_and_sense(se_cmd, reason, 0);
	transport_generic_free_cmd(se_cmd, false);
}

/* Answers a function that does not reach the core. */
void isert_fabric_refuse_tmf(struct isert_task *task, u8 response)
{
	task->result = response;
	isert_sq_queue(task->conn, &task->send, &isert_tmf_ops);
	target_put_sess_cmd(&task->se_cmd);
}
