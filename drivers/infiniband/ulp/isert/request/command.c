// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a SCSI Command PDU into a command of the target core's, in the receive
 * context. Once that is queued or failed it may be gone, and nothing here touches it.
 */
#include "request/command.h"
#include "request/gather.h"
#include "task/data.h"
#include "task/fabric.h"
#include "task/luns.h"
#include "task/pi.h"
#include "task/quirks.h"
#include "task/response.h"
#include "task/stats.h"

/*
 * The core judges write protection and reservations by the direction alone, so a command
 * that changes blocks is a write even if it has no data. On others some initiators flag
 * a direction without a length.
 */
static enum dma_data_direction isert_command_direction(const struct iscsi_scsi_req *req,
						       struct isert_opcode opcode)
{
	if (!req->data_length)
		return opcode.change ? DMA_TO_DEVICE : DMA_NONE;
	return req->flags & ISCSI_FLAG_CMD_WRITE ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static u8 isert_command_attribute(const struct iscsi_scsi_req *req)
{
	static const u8 attributes[ISCSI_FLAG_CMD_ATTR_MASK + 1] = {
		TCM_SIMPLE_TAG, TCM_SIMPLE_TAG, TCM_ORDERED_TAG, TCM_HEAD_TAG,
		TCM_ACA_TAG, TCM_SIMPLE_TAG, TCM_SIMPLE_TAG, TCM_SIMPLE_TAG,
	};

	return attributes[req->flags & ISCSI_FLAG_CMD_ATTR_MASK];
}

static void isert_command_note_stag(struct isert_task *task, const struct iser_ctrl *iser,
				    enum dma_data_direction dir)
{
	if (dir == DMA_FROM_DEVICE) {
		task->has_stag = iser->flags & ISER_RSV;
		task->rw.rkey = be32_to_cpu(iser->read_stag);
		task->rw.remote_addr = be64_to_cpu(iser->read_va);
	} else {
		task->has_stag = iser->flags & ISER_WSV;
		task->rw.rkey = be32_to_cpu(iser->write_stag);
		task->rw.remote_addr = be64_to_cpu(iser->write_va);
	}
}

/* The core would carry out a READ that is flagged as a write as a write, and the reverse. */
static sense_reason_t isert_command_check_flow(const struct isert_task *task)
{
	u8 wrong = task->se_cmd.data_direction == DMA_TO_DEVICE ? ISERT_FLOW_IN : ISERT_FLOW_OUT;

	if (unlikely(task->opcode.flow == wrong) && task->expected_len)
		return TCM_INVALID_FIELD_IN_COMMAND_IU;
	return TCM_NO_SENSE;
}

/* libtcmu drops a command that it cannot measure, and then answers none of the device's others. */
static sense_reason_t isert_command_check_opcode(const struct se_cmd *se_cmd)
{
	if (unlikely(!isert_cdb_has_known_length(se_cmd->t_task_cdb)) &&
	    !strcmp(se_cmd->se_dev->transport->name, "user"))
		return TCM_UNSUPPORTED_SCSI_OPCODE;
	return TCM_NO_SENSE;
}

static sense_reason_t isert_command_check_len(struct isert_conn *conn, struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u32 len = max(se_cmd->data_length, se_cmd->prot_length);

	if (unlikely(len > ISERT_MAX_COMMAND_LEN)) {
		isert_conn_warn(conn, "refused a command of %u bytes: the limit is %u",
				len, ISERT_MAX_COMMAND_LEN);
		return TCM_INVALID_CDB_FIELD;
	}
	if (isert_pi_requested(se_cmd))
		return isert_pi_check(conn, task);
	/* The core would shorten its data, but not the protection information that it checks. */
	if (unlikely(se_cmd->prot_op != TARGET_PROT_NORMAL) &&
	    (se_cmd->se_cmd_flags & SCF_OVERFLOW_BIT))
		return TCM_INVALID_FIELD_IN_COMMAND_IU;
	if (se_cmd->data_direction == DMA_TO_DEVICE && se_cmd->data_length != task->expected_len)
		return TCM_INVALID_FIELD_IN_COMMAND_IU;
	return TCM_NO_SENSE;
}

/* TCM_OUT_OF_RESOURCES is the status TASK SET FULL. */
static sense_reason_t isert_command_attach(struct isert_conn *conn, struct isert_task *task)
{
	if (unlikely(!isert_luns_attach(conn, task)))
		return TCM_OUT_OF_RESOURCES;
	if (isert_window_is_overdrawn(conn) && isert_nexus_is_slow(task->nexus))
		return TCM_OUT_OF_RESOURCES;
	return TCM_NO_SENSE;
}

/* Has the core parse the command. */
static sense_reason_t isert_command_prepare(struct isert_conn *conn, struct isert_task *task,
					    u8 *cdb)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	sense_reason_t reason;

	reason = target_cmd_init_cdb(se_cmd, cdb, ISERT_GFP) ?:
		 isert_command_check_flow(task) ?:
		 transport_lookup_cmd_lun(se_cmd) ?:
		 isert_command_check_opcode(se_cmd) ?:
		 target_cmd_parse_cdb(se_cmd);
	if (unlikely(se_cmd->transport_complete_callback))
		isert_quirk_guard_caw(task);
	reason = reason ?: isert_command_check_len(conn, task);
	if (unlikely(reason)) {
		/* For its LUN's tally. */
		if (se_cmd->se_lun && se_cmd->se_lun != se_cmd->se_sess->se_tpg->tpg_virt_lun0)
			isert_luns_attach(conn, task);
		return reason;
	}
	reason = isert_command_attach(conn, task);
	if (unlikely(reason))
		return reason;

	if (unlikely(isert_is_passthrough(se_cmd->se_dev))) {
		isert_quirk_cap_mode_sense(se_cmd);
		/* There the copy is the device's business, and we cannot tell where it goes. */
		if (task->opcode.change == ISERT_CHANGES_COPY)
			task->opcode.change = ISERT_CHANGES_ANY;
	}

	isert_data_plan(task);
	if (!isert_task_has_data_out(task))
		return TCM_NO_SENSE;
	/* The core lists it from here on, where the resets of other fabrics find it. */
	return transport_generic_new_cmd(se_cmd);
}

/* Returns the whole CDB, or NULL with the reason for a Reject in @fault. */
static u8 *isert_command_check(struct isert_conn *conn, struct isert_recv *recv, u8 *long_cdb,
			       const char **fault)
{
	struct iscsi_scsi_req *req = (struct iscsi_scsi_req *)&isert_recv_hdr(recv)->bhs;

	*fault = isert_pdu_check_command(&recv->pdu, req, conn->params.max_immediate_len);
	if (unlikely(*fault))
		return NULL;
	if (likely(!recv->pdu.ahs_len && req->cdb[0] != VARIABLE_LENGTH_CMD))
		return req->cdb;

	memset(long_cdb, 0, ISERT_MAX_CDB_LEN);
	isert_recv_copy(recv, ISERT_HDR_LEN - ISCSI_CDB_SIZE, long_cdb,
			ISCSI_CDB_SIZE + recv->pdu.ahs_len);
	*fault = isert_pdu_join_cdb(long_cdb, recv->pdu.ahs_len);
	return *fault ? NULL : long_cdb;
}

/* Takes over @task and @recv. @long_cdb is room for ISERT_MAX_CDB_LEN bytes. */
void isert_command_receive(struct isert_conn *conn, struct isert_task *task,
			   struct isert_recv *recv, u8 *long_cdb)
{
	struct isert_hdr *hdr = isert_recv_hdr(recv);
	struct iscsi_scsi_req *req = (struct iscsi_scsi_req *)&hdr->bhs;
	enum dma_data_direction dir;
	sense_reason_t reason;
	const char *fault;
	u8 *cdb;

	cdb = isert_command_check(conn, recv, long_cdb, &fault);
	if (unlikely(!cdb)) {
		isert_reject(conn, task, &hdr->bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
		isert_gather_abandon(conn, recv);
		return;
	}

	task->opcode = isert_cdb_opcode(cdb);
	dir = isert_command_direction(req, task->opcode);
	isert_command_note_stag(task, &hdr->iser, dir);
	if (unlikely(dir == DMA_FROM_DEVICE && !task->has_stag)) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "read has no Read STag");
		isert_task_put(task);
		return;
	}

	isert_window_accept(task, &hdr->bhs);
	isert_count_command(conn);
	task->arrival = recv->arrival;
	task->times = (struct isert_times){ .arrived = recv->arrival_ns };
	task->attribute = isert_command_attribute(req);
	task->expected_len = be32_to_cpu(req->data_length);
	isert_fabric_init(task, &req->lun, dir);

	reason = isert_command_prepare(conn, task, cdb);
	if (unlikely(reason)) {
		isert_gather_refuse(conn, task, recv, reason);
	} else if (isert_task_has_data_out(task)) {
		isert_gather_start(conn, task, recv);
	} else {
		isert_rq_release(conn->rq, recv);
		isert_gate_arrive(task);
		if (unlikely(!isert_gate_pass(task)))
			isert_fabric_drained(task);
	}
}
