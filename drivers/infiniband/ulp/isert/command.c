// SPDX-License-Identifier: GPL-2.0
/*
 * Takes a SCSI Command PDU to LIO, in the receive context. Once the command has
 * been submitted or failed, it may be gone, and nothing here touches it again.
 */
#include <trace/events/isert.h>

#include "command.h"
#include "pi.h"
#include "response.h"
#include "write.h"

/* Bounds the memory that a peer can ask for. Holds any READ(10) of 512-byte blocks. */
#define ISERT_MAX_COMMAND_LEN	SZ_32M

/* Returns false if the command has been rejected. @bhs is followed by any AHS. */
static bool isert_command_setup(struct isert_conn *conn, struct isert_task *task,
				const struct isert_rx *rx, struct iscsi_hdr *bhs)
{
	const char *fault = isert_pdu_check_command(&rx->pdu, (struct iscsi_scsi_req *)bhs,
						    conn->params.initial_r2t);

	if (unlikely(fault)) {
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
		return false;
	}
	return iscsit_setup_scsi_cmd(conn->lio, task->cmd, (unsigned char *)bhs) >= 0;
}

/* LIO looks for the AHS right after the basic header, but a receive buffer splits them. */
static noinline bool isert_command_setup_ahs(struct isert_conn *conn, struct isert_task *task,
					     const struct isert_rx *rx)
{
	struct {
		struct iscsi_hdr bhs;
		u8 ahs[ISERT_MAX_AHS_LEN];
	} joined = {};

	isert_rx_copy(rx, offsetof(struct isert_hdr, bhs), &joined,
		      sizeof(joined.bhs) + rx->pdu.ahs_len);
	return isert_command_setup(conn, task, rx, (struct iscsi_hdr *)&joined);
}

static void isert_command_note_stag(struct isert_task *task, const struct iser_ctrl *iser)
{
	if (task->cmd->data_direction == DMA_FROM_DEVICE) {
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
	struct se_cmd *se_cmd = &task->cmd->se_cmd;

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
	/* As a read, it would compare and write whatever LIO's new pages hold. */
	if (unlikely(se_cmd->se_cmd_flags & SCF_COMPARE_AND_WRITE) && se_cmd->data_length)
		return TCM_INVALID_FIELD_IN_COMMAND_IU;
	return TCM_NO_SENSE;
}

/* Whether the immediate data can go to the backend from where it arrived. */
static bool isert_command_can_lend(const struct isert_conn *conn, const struct isert_rx *rx, u32 len)
{
	return rx->pdu.data_len && conn->rq.layout.aligned && !rx->pdu.ahs_len &&
	       (rx->pdu.data_len == len || PAGE_ALIGNED(rx->pdu.data_len));
}

/*
 * Reads and writes get our memory. The rest, which count on zeroed single pages,
 * and COMPARE AND WRITE, which rearranges its list, get LIO's.
 */
static sense_reason_t isert_command_give_buffer(struct isert_conn *conn, struct isert_task *task,
						struct isert_rx *rx)
{
	struct se_cmd *se_cmd = &task->cmd->se_cmd;
	u32 flags = se_cmd->se_cmd_flags, len = se_cmd->data_length;
	bool single_pages, lend;

	if ((flags & (SCF_SCSI_DATA_CDB | SCF_COMPARE_AND_WRITE)) != SCF_SCSI_DATA_CDB || !len)
		return TCM_NO_SENSE;

	/* pscsi fails longer entries, and the protection code maps one page at a time. */
	single_pages = (se_cmd->se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH) ||
		       se_cmd->prot_op != TARGET_PROT_NORMAL;
	lend = !single_pages && isert_command_can_lend(conn, rx, len);
	if (isert_buffer_alloc(&task->data, &conn->pool, len, lend ? rx : NULL, single_pages))
		return TCM_OUT_OF_RESOURCES;

	if (lend)
		task->lent = rx;
	se_cmd->t_data_sg = task->data.sg;
	se_cmd->t_data_nents = task->data.nents;
	se_cmd->se_cmd_flags |= SCF_PASSTHROUGH_SG_TO_MEM_NOALLOC;
	return TCM_NO_SENSE;
}

/* For a command that LIO could not parse, and which may have no device. */
static void isert_command_report(struct isert_conn *conn, struct iscsit_cmd *cmd)
{
	if (transport_send_check_condition_and_sense(&cmd->se_cmd, cmd->sense_reason, 0))
		isert_conn_fail(conn, "no memory for a response");
	target_put_sess_cmd(&cmd->se_cmd);
}

static void isert_command_start(struct isert_conn *conn, struct isert_task *task,
				struct isert_rx *rx)
{
	struct se_cmd *se_cmd = &task->cmd->se_cmd;
	bool write = se_cmd->data_direction == DMA_TO_DEVICE;
	sense_reason_t reason;

	reason = isert_command_check_len(conn, task) ?: isert_command_give_buffer(conn, task, rx);
	if (!reason && write)
		reason = transport_generic_new_cmd(se_cmd);

	if (unlikely(reason)) {
		task->lent = NULL;
		isert_write_abandon(conn, rx);
		isert_task_fail(task, reason);
	} else if (write) {
		isert_write_start(conn, task, rx);
	} else {
		isert_rq_release(&conn->rq, rx);
		trace_isert_task_execute(conn->id, task->cmd->init_task_tag, se_cmd->data_length);
		target_submit(se_cmd);
	}
}

/* Takes over @task and @rx. */
void isert_command_receive(struct isert_conn *conn, struct isert_task *task, struct isert_rx *rx)
{
	struct isert_hdr *hdr = isert_rx_hdr(rx);
	struct iscsi_scsi_req *req = (struct iscsi_scsi_req *)&hdr->bhs;
	struct iscsit_cmd *cmd = task->cmd;
	bool accepted;

	task->expected_len = be32_to_cpu(req->data_length);
	if (unlikely((req->flags & (ISCSI_FLAG_CMD_READ | ISCSI_FLAG_CMD_WRITE)) ==
		     ISCSI_FLAG_CMD_READ && task->expected_len && !(hdr->iser.flags & ISER_RSV))) {
		isert_conn_fail(conn, "read has no Read STag");
		return;
	}

	if (unlikely(rx->pdu.ahs_len))
		accepted = isert_command_setup_ahs(conn, task, rx);
	else
		accepted = isert_command_setup(conn, task, rx, &hdr->bhs);
	if (unlikely(!accepted)) {
		isert_write_abandon(conn, rx);
		return;
	}

	isert_task_sequence(task, &hdr->bhs);
	isert_command_note_stag(task, &hdr->iser);
	WRITE_ONCE(conn->stats.commands, conn->stats.commands + 1);

	if (unlikely(cmd->sense_reason)) {
		isert_write_abandon(conn, rx);
		isert_command_report(conn, cmd);
		return;
	}
	isert_command_start(conn, task, rx);
}
