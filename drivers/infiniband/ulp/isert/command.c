// SPDX-License-Identifier: GPL-2.0
/*
 * Makes a SCSI Command PDU into a command of the target core's, in the receive
 * context. Once that is queued or failed it may be gone, and nothing here touches it.
 */
#include "command.h"
#include "fabric.h"
#include "pi.h"
#include "quirks.h"
#include "response.h"
#include "submit.h"
#include "write.h"

/* Bounds the memory that a peer can ask for. Holds any READ(10) of 512-byte blocks. */
#define ISERT_MAX_COMMAND_LEN	SZ_32M

static enum dma_data_direction isert_command_direction(const struct iscsi_scsi_req *req)
{
	/* Some initiators flag a direction for a command that has no data. */
	if (!req->data_length)
		return DMA_NONE;
	return req->flags & ISCSI_FLAG_CMD_WRITE ? DMA_TO_DEVICE : DMA_FROM_DEVICE;
}

static int isert_command_attribute(const struct iscsi_scsi_req *req)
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

static sense_reason_t isert_command_check_len(struct isert_conn *conn, struct isert_task *task)
{
	struct se_cmd *se_cmd = &task->se_cmd;

	if (unlikely(se_cmd->data_length > ISERT_MAX_COMMAND_LEN)) {
		isert_conn_warn(conn, "refused a command of %u bytes: the limit is %u",
				se_cmd->data_length, ISERT_MAX_COMMAND_LEN);
		return TCM_INVALID_CDB_FIELD;
	}
	if (unlikely(se_cmd->prot_op != TARGET_PROT_NORMAL) && isert_pi_requested(se_cmd))
		return isert_pi_prepare(conn, task);

	if (se_cmd->data_direction == DMA_TO_DEVICE)
		return se_cmd->data_length == task->expected_len ? TCM_NO_SENSE :
								   TCM_INVALID_FIELD_IN_COMMAND_IU;
	/* As a read, it would compare and write whatever the core's new pages hold. */
	if (unlikely(se_cmd->se_cmd_flags & SCF_COMPARE_AND_WRITE) && se_cmd->data_length)
		return TCM_INVALID_FIELD_IN_COMMAND_IU;
	return TCM_NO_SENSE;
}

/* Whether the immediate data can go to the backend from where it arrived. */
static bool isert_command_can_lend(struct isert_conn *conn, const struct isert_rx *rx, u32 len)
{
	return rx->pdu.data_len && conn->rq.layout.aligned && !rx->pdu.ahs_len &&
	       (rx->pdu.data_len == len || PAGE_ALIGNED(rx->pdu.data_len));
}

/*
 * Reads and writes get our memory. The rest, which count on zeroed single pages,
 * and COMPARE AND WRITE, which rearranges its list, get the core's.
 */
static sense_reason_t isert_command_give_buffer(struct isert_conn *conn, struct isert_task *task,
						struct isert_rx *rx)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	u32 flags = se_cmd->se_cmd_flags, len = se_cmd->data_length;
	int err;

	if ((flags & (SCF_SCSI_DATA_CDB | SCF_COMPARE_AND_WRITE)) != SCF_SCSI_DATA_CDB || !len)
		return TCM_NO_SENSE;

	/* pscsi fails longer entries, and the protection code maps one page at a time. */
	if ((se_cmd->se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH) ||
	    se_cmd->prot_op != TARGET_PROT_NORMAL) {
		err = isert_buffer_alloc_pages(&task->data, &conn->pool, len);
	} else if (isert_command_can_lend(conn, rx, len)) {
		err = isert_buffer_alloc_after(&task->data, &conn->pool, len, rx);
		task->lent = rx;
	} else {
		err = isert_buffer_alloc(&task->data, &conn->pool, len);
	}
	if (unlikely(err))
		return TCM_OUT_OF_RESOURCES;

	se_cmd->t_data_sg = task->data.sg;
	se_cmd->t_data_nents = task->data.nents;
	se_cmd->se_cmd_flags = flags | SCF_PASSTHROUGH_SG_TO_MEM_NOALLOC;
	return TCM_NO_SENSE;
}

static void isert_command_start(struct isert_conn *conn, struct isert_task *task,
				struct isert_rx *rx)
{
	struct se_cmd *se_cmd = &task->se_cmd;
	bool write = se_cmd->data_direction == DMA_TO_DEVICE;
	sense_reason_t reason;

	if (unlikely(se_cmd->transport_complete_callback))
		isert_quirk_defer_callback(task);

	reason = isert_command_check_len(conn, task) ?: isert_command_give_buffer(conn, task, rx);
	if (!reason && write)
		reason = transport_generic_new_cmd(se_cmd);

	if (unlikely(reason)) {
		isert_write_refuse(conn, task, rx, reason);
	} else if (write) {
		isert_write_start(conn, task, rx);
	} else {
		isert_rq_release(&conn->rq, rx);
		isert_submit_queue(conn, task);
	}
}

/* Returns the whole CDB, or NULL with the reason for a Reject in @fault. */
static u8 *isert_command_check(struct isert_conn *conn, struct isert_rx *rx, const char **fault)
{
	struct iscsi_scsi_req *req = (struct iscsi_scsi_req *)&isert_rx_hdr(rx)->bhs;
	u8 *cdb = conn->receiver.long_cdb;

	*fault = isert_pdu_check_command(&rx->pdu, req, conn->params.max_immediate_len,
					 conn->params.initial_r2t);
	if (unlikely(*fault))
		return NULL;
	if (likely(!rx->pdu.ahs_len && req->cdb[0] != VARIABLE_LENGTH_CMD))
		return req->cdb;

	isert_rx_copy(rx, ISERT_HDR_LEN - ISCSI_CDB_SIZE, cdb, ISCSI_CDB_SIZE + rx->pdu.ahs_len);
	*fault = isert_pdu_join_cdb(cdb, rx->pdu.ahs_len);
	return *fault ? NULL : cdb;
}

/* Takes over @task and @rx. */
void isert_command_receive(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx)
{
	struct isert_hdr *hdr = isert_rx_hdr(rx);
	struct iscsi_scsi_req *req = (struct iscsi_scsi_req *)&hdr->bhs;
	enum dma_data_direction dir = isert_command_direction(req);
	struct se_cmd *se_cmd = &task->se_cmd;
	sense_reason_t reason;
	const char *fault;
	u8 *cdb;

	cdb = isert_command_check(conn, rx, &fault);
	if (unlikely(!cdb)) {
		isert_reject(conn, task, &hdr->bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
		isert_write_abandon(conn, rx);
		return;
	}

	isert_command_note_stag(task, &hdr->iser, dir);
	if (unlikely(dir == DMA_FROM_DEVICE && !task->has_stag)) {
		isert_conn_fail(conn, "read has no Read STag");
		isert_task_put(task);
		return;
	}

	isert_task_sequence(task, &hdr->bhs);
	atomic_long_inc(&conn->lio->sess->cmd_pdus);
	WRITE_ONCE(conn->stats.commands, conn->stats.commands + 1);
	task->expected_len = be32_to_cpu(req->data_length);
	isert_fabric_init(task, &req->lun, dir, isert_command_attribute(req));
	WRITE_ONCE(task->owes_status, true);

	reason = target_cmd_init_cdb(se_cmd, cdb, GFP_KERNEL) ?:
		 transport_lookup_cmd_lun(se_cmd) ?:
		 target_cmd_parse_cdb(se_cmd);
	if (unlikely(reason))
		isert_write_refuse(conn, task, rx, reason);
	else
		isert_command_start(conn, task, rx);
}
