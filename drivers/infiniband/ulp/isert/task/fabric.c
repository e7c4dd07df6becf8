// SPDX-License-Identifier: GPL-2.0
/*
 * SCSI commands and task-management functions as the target core sees them.
 *
 * LIO's iSCSI layer gives us the session, but the commands carry our own fabric
 * operations. Its per-command state serves TCP and error recovery, costs a fifth
 * of a small I/O, and never tells a transport that a command has been released.
 *
 * The core has one reference to a task, from isert_fabric_init() until it has given us
 * the outcome. The response has the other. So a reset, which waits for the core's, never
 * waits for a peer. The callbacks run in process context. They always succeed, since the
 * core would answer an error by repeating the call.
 */
#include <trace/events/isert.h>

#include "task/backstore.h"
#include "task/fabric.h"
#include "task/pi.h"
#include "task/quirks.h"
#include "task/response.h"
#include "task/stats.h"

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

	isert_lio_count_response(conn);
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
	.done = isert_task_sent,
	.lazy = true,
};

static void isert_sample_sent(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct isert_kind_tally *tally = isert_tally_of(&task->nexus->tally, task);

	spin_lock(&conn->tasks->lock);
	if (!isert_conn_closing(conn))
		isert_histogram_add(&tally->stages[ISERT_STAGE_FABRIC],
				    task->times.fetching + local_clock() - task->times.finished);
	spin_unlock(&conn->tasks->lock);
	isert_task_put(task);
}

static const struct isert_send_ops isert_sample_ops = {
	.build = isert_build_status,
	.done = isert_sample_sent,
};

/* Gives up the response's reference, at once or when it has been sent. The caller has another. */
static inline void isert_fabric_answer(struct isert_task *task, bool may_post)
{
	const struct isert_send_ops *ops = &isert_status_ops;
	struct isert_kind_tally *tally = NULL;
	struct isert_conn *conn = task->conn;

	if (likely(task->nexus)) {
		task->times.finished = local_clock();
		tally = isert_tally_of(&task->nexus->tally, task);
		if (isert_tally_wants_sample(tally))
			ops = &isert_sample_ops;
	}

	if (unlikely(task->silenced)) {
		isert_window_release(conn, task);
		isert_window_announce(conn);
		isert_task_put(task);
	} else if (may_post && isert_tasks_active(conn) < ISERT_MIN_BATCH) {
		isert_sq_stage(conn, &task->send, ops);
		isert_sq_run(conn);
	} else {
		isert_sq_queue(conn, &task->send, ops);
	}

	spin_lock(&conn->tasks->lock);
	if (likely(tally))
		isert_tally_command(tally, task);
	isert_task_answered(task);
	spin_unlock(&conn->tasks->lock);
}

/* A cancelled command is answered when it has both its outcome and the end of its data. */
static bool isert_fabric_is_last(struct isert_task *task, enum isert_task_state if_first)
{
	struct isert_tasks *tasks = task->conn->tasks;
	bool last;

	spin_lock(&tasks->lock);
	last = task->state != ISERT_TASK_DISCARDING;
	if (!last)
		isert_task_move(task, if_first);
	spin_unlock(&tasks->lock);
	return last;
}

/* No more data will come for a cancelled command. The caller must not touch it again. */
void isert_fabric_drained(struct isert_task *task)
{
	if (!isert_fabric_is_last(task, ISERT_TASK_CANCELLED))
		return;
	isert_task_hold(task);
	/* This may be the post work. */
	isert_fabric_answer(task, false);
	isert_task_put(task);
}

/* The core has given us the outcome of a command, and has yet to drop its reference. */
static void isert_fabric_conclude(struct isert_task *task)
{
	/* Only an aborted one. */
	if (unlikely(task->se_cmd.se_cmd_flags & SCF_TASK_ATTR_SET))
		isert_quirk_leave_ordering(&task->se_cmd);
	if (likely(isert_task_in(task, ISERT_TASK_BIT(EXECUTING))) ||
	    isert_fabric_is_last(task, ISERT_TASK_DRAINING))
		isert_fabric_answer(task, true);
	if (likely(task->nexus))
		isert_gate_leave(task);
}

static int isert_queue_status(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);

	trace_isert_task_respond(task->conn->id, se_cmd, 0);
	isert_fabric_conclude(task);
	return 0;
}

static int isert_queue_data_in(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);
	struct scatterlist *sg = se_cmd->t_data_sg;
	u32 len = se_cmd->data_length;

	if (unlikely(se_cmd->t_task_cdb[0] == INQUIRY))
		isert_quirk_cap_block_limits(task);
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
		isert_count_read(task->conn, len);
	}
	trace_isert_task_respond(task->conn->id, se_cmd, len);
	isert_fabric_conclude(task);
	return 0;
}

/* tmf.c answers by what has become of the commands, not by what the core has found. */
static void isert_queue_tm_rsp(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);

	isert_tmr_done(&task->nexus->backstore->tmrs, task);
}

static void isert_aborted_task(struct se_cmd *se_cmd)
{
	struct isert_task *task = isert_task_of(se_cmd);

	if (se_cmd->se_tmr_req) {
		isert_queue_tm_rsp(se_cmd);
		return;
	}
	trace_isert_task_abort(task->conn->id, se_cmd, 0);
	task->silenced = true;
	isert_fabric_conclude(task);
}

/* Called inside transport_generic_new_cmd(); gather.c goes on from there. */
static int isert_write_pending(struct se_cmd *se_cmd)
{
	return 0;
}

static int isert_get_cmd_state(struct se_cmd *se_cmd)
{
	return READ_ONCE(isert_task_of(se_cmd)->state);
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

/* Gives the core its reference. Needs task->itt, ->attribute and ->expected_len. */
void isert_fabric_init(struct isert_task *task, struct scsi_lun *lun, enum dma_data_direction dir)
{
	struct se_session *se_sess = isert_lio_se_sess(task->conn);
	struct se_cmd *se_cmd = &task->se_cmd;

	if (unlikely(se_cmd->scsi_sense_length))
		memset(task->sense, 0, sizeof(task->sense));
	memset(se_cmd, 0, sizeof(*se_cmd));
	__target_init_cmd(se_cmd, &isert_fabric_ops, se_sess, task->expected_len, dir,
			  task->attribute, task->sense, scsilun_to_int(lun), NULL);
	se_cmd->tag = (__force u32)task->itt;
	task->silenced = false;
	isert_task_hold(task);
}

/*
 * In the receive context: ends a command with @reason, instead of bringing it to its gate.
 * It is answered after isert_fabric_drained().
 */
void isert_fabric_refuse(struct isert_task *task, sense_reason_t reason)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	if (task->nexus) {
		spin_lock(&task->conn->tasks->lock);
		isert_tally_of(&task->nexus->tally, task)->failed++;
		spin_unlock(&task->conn->tasks->lock);
		isert_nexus_put(task->nexus);
	}
	task->nexus = NULL;
	isert_task_move(task, ISERT_TASK_DISCARDING);

	if (se_cmd->se_cmd_flags & SCF_SUPPORTED_SAM_OPCODE) {
		transport_generic_request_failure(se_cmd, reason);
		return;
	}
	/* The core could not parse it, and it may have no device. */
	transport_send_check_condition_and_sense(se_cmd, reason, 0);
	transport_generic_free_cmd(se_cmd, false);
}
