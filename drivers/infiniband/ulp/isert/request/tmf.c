// SPDX-License-Identifier: GPL-2.0
/*
 * Task-management functions, in the receive context. A function aborts its commands as
 * it arrives, and is answered once they have ended; so success means that none can land.
 * The target core sees only resets, for the commands of other fabrics and for its
 * reservations and unit attentions, and the aborts that a backend wants to hear of.
 */
#include "request/gather.h"
#include "request/sequence.h"
#include "request/tmf.h"
#include "task/fabric.h"
#include "task/luns.h"
#include "task/response.h"

void isert_functions_init(struct isert_functions *functions)
{
	INIT_LIST_HEAD(&functions->waiting);
}

static u32 isert_build_tmf_response(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_tm_rsp *rsp = isert_build_response(conn, task, ISCSI_OP_SCSI_TMFUNC_RSP);

	rsp->response = task->result;
	return ISERT_HDR_LEN;
}

static void isert_tmf_end(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);

	if (task->immediate) {
		atomic_dec(&conn->functions->immediate);
		isert_tasks_end_extra(conn);
	}
	isert_task_put(task);
}

/* On this response the initiator withdraws the buffers of the tasks that it has named. */
static const struct isert_send_ops isert_tmf_ops = {
	.build = isert_build_tmf_response,
	.done = isert_tmf_end,
	.barrier = true,
};

static bool isert_tmf_lun_is_mapped(struct isert_conn *conn, u64 lun)
{
	struct se_dev_entry *entry;
	bool mapped = false;

	rcu_read_lock();
	isert_for_each_mapping(entry, conn)
		mapped |= entry->mapped_lun == lun;
	rcu_read_unlock();
	return mapped;
}

/* Readies the function for the core, and sets task->nexus. Returns the response to it so far. */
static u8 isert_tmf_prepare(struct isert_task *task, struct iscsi_tm *req, u8 function)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u8 result = ISCSI_TMF_RSP_REJECTED;

	task->attribute = TCM_SIMPLE_TAG;
	task->expected_len = 0;
	isert_fabric_init(task, &req->lun, DMA_NONE);
	if (!core_tmr_alloc_req(se_cmd, NULL, function, ISERT_GFP)) {
		se_cmd->se_tmr_req->ref_task_tag = (__force u32)req->rtt;
		if (transport_lookup_tmr_lun(se_cmd))
			result = ISCSI_TMF_RSP_NO_LUN;
		else if (isert_luns_attach(task->conn, task))
			return ISCSI_TMF_RSP_COMPLETE;
	}
	transport_generic_free_cmd(se_cmd, false);
	return result;
}

/* Returns the unanswered command that @req names, aborted and referenced, or NULL. */
static struct isert_task *isert_tmf_seize(struct isert_conn *conn, struct iscsi_tm *req,
					  bool *tell_backend)
{
	u64 lun = scsilun_to_int(&req->lun);
	struct isert_task *victim;

	spin_lock(&conn->tasks->lock);
	isert_for_each_task(victim, conn) {
		if (!isert_task_in(victim, ISERT_TASK_UNANSWERED) || victim->itt != req->rtt ||
		    victim->se_cmd.orig_fe_lun != lun)
			continue;
		/* While it is executing, the core keeps its device. */
		*tell_backend = victim->state == ISERT_TASK_EXECUTING &&
				victim->se_cmd.se_dev->transport->tmr_notify;
		if (isert_task_in(victim, ISERT_TASK_LIVE))
			isert_task_abort(victim, false);
		isert_task_watch(victim);
		isert_task_hold(victim);
		break;
	}
	spin_unlock(&conn->tasks->lock);
	return victim;
}

static u8 isert_tmf_abort_task(struct isert_conn *conn, struct isert_task *task,
			       struct iscsi_tm *req)
{
	bool tell_backend = false;
	struct se_device *se_dev;
	u8 result;

	task->victim = isert_tmf_seize(conn, req, &tell_backend);
	result = isert_tmf_prepare(task, req, TMR_ABORT_TASK);
	if (result != ISCSI_TMF_RSP_COMPLETE)
		return result;

	task->nexus->tally.aborts++;
	if (!task->victim && !isert_sequence_abort(conn, req))
		result = ISCSI_TMF_RSP_NO_TASK;
	if (tell_backend) {
		isert_tmr_submit(&task->nexus->backstore->tmrs, task);
		return result;
	}

	/* The core would have counted it. */
	se_dev = task->se_cmd.se_dev;
	atomic_long_inc(result ? &se_dev->aborts_no_task : &se_dev->aborts_complete);
	transport_generic_free_cmd(&task->se_cmd, false);
	return result;
}

static void isert_tmf_reset_command(struct isert_task *victim, void *data)
{
	struct isert_task *reset = data;

	isert_task_abort(victim, victim->conn != reset->conn &&
			 reset->se_cmd.se_dev->dev_attrib.emulate_tas);
}

static u8 isert_tmf_reset_lun(struct isert_conn *conn, struct isert_task *task,
			      struct iscsi_tm *req)
{
	u8 result = isert_tmf_prepare(task, req, TMR_LUN_RESET);

	if (result != ISCSI_TMF_RSP_COMPLETE)
		return result;

	task->nexus->tally.resets++;
	isert_sequence_reset(conn, req);
	isert_task_set_visit(&task->nexus->gate->set, isert_tmf_reset_command, task);
	isert_nexus_watch_all(task->nexus);

	/* The core waits for the writes of other sessions that are inside the backend. */
	task->resets_lun = true;
	isert_tmr_submit(&task->nexus->backstore->tmrs, task);
	return result;
}

static u8 isert_tmf_start(struct isert_conn *conn, struct isert_task *task, struct iscsi_tm *req,
			  u8 function)
{
	if (function == ISCSI_TM_FUNC_ABORT_TASK)
		return isert_tmf_abort_task(conn, task, req);
	if (function == ISCSI_TM_FUNC_LOGICAL_UNIT_RESET)
		return isert_tmf_reset_lun(conn, task, req);

	/* LIO does none of the others, and answers like this. */
	if (function == ISCSI_TM_FUNC_TASK_REASSIGN)
		return ISCSI_TMF_RSP_NO_FAILOVER;
	if (!isert_tmf_lun_is_mapped(conn, scsilun_to_int(&req->lun)))
		return ISCSI_TMF_RSP_NO_LUN;
	if (function == ISCSI_TM_FUNC_TARGET_WARM_RESET ||
	    function == ISCSI_TM_FUNC_TARGET_COLD_RESET)
		return ISCSI_TMF_RSP_REJECTED;
	return ISCSI_TMF_RSP_NOT_SUPPORTED;
}

/* An initiator may abort each of its commands at once, and then reset their LUNs. */
static bool isert_tmf_admit_immediate(struct isert_conn *conn)
{
	u32 most = ISERT_MAX_WINDOWS * conn->params.window + ISERT_SPARE_RECVS;
	bool admitted;

	spin_lock(&conn->tasks->lock);
	admitted = atomic_read(&conn->functions->immediate) < most &&
		   isert_tasks_allow_extra(conn, ISERT_RANK_URGENT);
	spin_unlock(&conn->tasks->lock);
	if (admitted)
		atomic_inc(&conn->functions->immediate);
	return admitted;
}

/* Takes over @task. The caller keeps @recv, and then calls isert_tmf_sweep(). */
void isert_tmf_receive(struct isert_conn *conn, struct isert_task *task,
		       const struct isert_recv *recv)
{
	struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	u8 function = bhs->flags & ISCSI_FLAG_TM_FUNC_MASK;

	if (function < ISCSI_TM_FUNC_ABORT_TASK || function > ISCSI_TM_FUNC_TASK_REASSIGN) {
		isert_reject(conn, task, bhs, ISCSI_REASON_CMD_NOT_SUPPORTED,
			     "unknown task-management function");
		return;
	}

	task->immediate = bhs->opcode & ISCSI_OP_IMMEDIATE;
	if (task->immediate && !isert_tmf_admit_immediate(conn)) {
		isert_reject(conn, task, bhs, ISCSI_REASON_IMM_CMD_REJECT,
			     "too many task-management functions at once");
		return;
	}

	isert_window_accept(task, bhs);
	task->victim = NULL;
	task->resets_lun = false;
	task->result = isert_tmf_start(conn, task, (struct iscsi_tm *)bhs, function);
	list_add_tail(&task->function_node, &conn->functions->waiting);
	/* The initiator need not finish their data, and may be waiting for this response. */
	isert_gather_flush_cancelled(conn);
}

static bool isert_tmf_must_wait(struct isert_task *task)
{
	if (isert_tmr_is_pending(task))
		return true;
	if (task->victim)
		return isert_task_is_watched(task->victim);
	return task->resets_lun && isert_nexus_is_watched(task->nexus, task->cmd_sn);
}

static void isert_tmf_unlist(struct isert_task *task)
{
	list_del(&task->function_node);
	if (task->victim)
		isert_task_put(task->victim);
}

/* Answers the functions whose commands have ended. Each such end runs the receive context. */
void isert_tmf_sweep(struct isert_conn *conn)
{
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &conn->functions->waiting, function_node) {
		if (isert_tmf_must_wait(task))
			continue;
		/* If the abort came too late, the initiator has had the command's status. */
		if (task->victim)
			task->result = task->victim->silenced ? ISCSI_TMF_RSP_COMPLETE :
								ISCSI_TMF_RSP_NO_TASK;
		isert_tmf_unlist(task);
		isert_sq_queue(conn, &task->send, &isert_tmf_ops);
	}
}

/* For a closed connection whose receive context has stopped. */
void isert_tmf_abandon_all(struct isert_conn *conn)
{
	struct isert_task *task, *next;

	list_for_each_entry_safe(task, next, &conn->functions->waiting, function_node) {
		isert_tmf_unlist(task);
		isert_tmf_end(conn, &task->send);
	}
}
