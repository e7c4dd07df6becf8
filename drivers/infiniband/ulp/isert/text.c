// SPDX-License-Identifier: GPL-2.0
/*
 * Text Requests, of which LIO knows one: SendTargets. Each request is a task of
 * its own, answered with the next slice of conn->targets; a new query replaces
 * the one under way.
 */
#include <linux/slab.h>

#include "response.h"
#include "text.h"

/* Whatever they negotiate, Linux, libiscsi and FreeBSD receive no more in a normal session. */
#define ISERT_LEGACY_SEGMENT_LEN	128
#define ISERT_MAX_QUERY_LEN		(sizeof("SendTargets=") + ISCSI_IQN_LEN)

void isert_text_free(struct isert_conn *conn)
{
	kfree(conn->targets.query);
	kfree(conn->targets.chunk);
}

/* Has LIO list the next run of whole records. The PDU that it builds around them is unused. */
static int isert_text_next_chunk(struct isert_conn *conn, struct iscsit_cmd *cmd)
{
	struct isert_targets *targets = &conn->targets;
	bool all = !strcmp(isert_keys_send_targets(targets->query), "All");
	u32 stat_sn = conn->lio->stat_sn;
	struct iscsi_text_rsp rsp = {};
	int ret;

	cmd->cmd_flags |= all ? ICF_SENDTARGETS_ALL : ICF_SENDTARGETS_SINGLE;
	cmd->text_in_ptr = targets->query;
	cmd->read_data_done = targets->fetched;
	ret = iscsit_build_text_rsp(cmd, conn->lio, &rsp, ISCSI_INFINIBAND);
	cmd->text_in_ptr = NULL;
	conn->lio->stat_sn = stat_sn;
	if (ret < 0)
		return ret;

	kfree(targets->chunk);
	targets->chunk = cmd->buf_ptr;
	cmd->buf_ptr = NULL;
	targets->chunk_len = ntoh24(rsp.dlength);
	targets->chunk_sent = 0;
	targets->fetched += targets->chunk_len;
	targets->more_chunks = !(rsp.flags & ISCSI_FLAG_CMD_FINAL);
	return 0;
}

/* Makes the next slice the payload of @send. Returns its length, or an errno. */
static int isert_text_next_slice(struct isert_conn *conn, struct isert_send *send)
{
	struct iscsit_cmd *cmd = isert_task_of_send(send)->cmd;
	struct isert_targets *targets = &conn->targets;
	u32 len = ALIGN_DOWN(conn->params.send_segment_len, ISCSI_PAD_LEN);

	if (targets->chunk_sent == targets->chunk_len && targets->more_chunks &&
	    isert_text_next_chunk(conn, cmd))
		return -ENOMEM;

	if (!conn->params.discovery && !conn->keys.knows_rfc7145)
		len = ISERT_LEGACY_SEGMENT_LEN;
	len = min(len, targets->chunk_len - targets->chunk_sent);
	if (!len)
		return 0;

	cmd->buf_ptr = kzalloc(ALIGN(len, ISCSI_PAD_LEN), GFP_KERNEL);
	if (!cmd->buf_ptr)
		return -ENOMEM;
	memcpy(cmd->buf_ptr, targets->chunk + targets->chunk_sent, len);
	targets->chunk_sent += len;
	send->payload = cmd->buf_ptr;
	send->payload_len = ALIGN(len, ISCSI_PAD_LEN);
	return len;
}

static u32 isert_build_text(struct isert_conn *conn, struct isert_send *send)
{
	struct iscsi_text_rsp *rsp = (struct iscsi_text_rsp *)&send->tx->hdr.bhs;
	struct isert_task *task = isert_task_of_send(send);
	struct isert_targets *targets = &conn->targets;
	struct iscsit_session *sess = conn->lio->sess;
	struct iscsit_cmd *cmd = task->cmd;
	bool more;
	int len;

	if (cmd->text_in_ptr) {
		isert_text_free(conn);
		*targets = (struct isert_targets){
			.query = cmd->text_in_ptr,
			.more_chunks = true,
			.last_ttt = targets->last_ttt % INT_MAX + 1,
		};
		cmd->text_in_ptr = NULL;
	}

	isert_task_open_window(task);
	len = isert_text_next_slice(conn, send);
	if (len < 0)
		isert_conn_fail(conn, "no memory for the list of targets");
	more = len < 0 || targets->more_chunks || targets->chunk_sent < targets->chunk_len;
	WRITE_ONCE(targets->ttt, more ? targets->last_ttt : 0);

	rsp->opcode = ISCSI_OP_TEXT_RSP;
	rsp->flags = more ? ISCSI_FLAG_TEXT_CONTINUE : ISCSI_FLAG_CMD_FINAL;
	hton24(rsp->dlength, max(len, 0));
	rsp->itt = cmd->init_task_tag;
	rsp->ttt = cpu_to_be32(more ? targets->ttt : ISCSI_RESERVED_TAG);
	rsp->statsn = cpu_to_be32(conn->lio->stat_sn++);
	rsp->exp_cmdsn = cpu_to_be32(READ_ONCE(sess->exp_cmd_sn));
	rsp->max_cmdsn = cpu_to_be32(atomic_read(&sess->max_cmd_sn));
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_text_ops = {
	.build = isert_build_text,
	.done = isert_task_sent,
};

/* Leaves a new query in cmd->text_in_ptr. Returns NULL, or why the request is rejected. */
static const char *isert_text_take_query(struct isert_conn *conn, struct iscsit_cmd *cmd,
					 const struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	char text[ISERT_MAX_QUERY_LEN + 1] = {};
	u32 ttt = be32_to_cpu(bhs->ttt);
	const char *name;

	if (ttt != ISCSI_RESERVED_TAG)
		return ttt && ttt == READ_ONCE(conn->targets.ttt) ? NULL :
		       "Text Request continues no response of ours";
	if ((bhs->flags & (ISCSI_FLAG_CMD_FINAL | ISCSI_FLAG_TEXT_CONTINUE)) != ISCSI_FLAG_CMD_FINAL)
		return "Text Request comes in several parts";

	isert_rx_copy_data(rx, 0, text, min_t(u32, rx->pdu.data_len, ISERT_MAX_QUERY_LEN));
	name = isert_keys_send_targets(text);
	if (!name)
		return "Text Request is not SendTargets";

	/* No name means the session's own target. */
	cmd->text_in_ptr = kasprintf(GFP_KERNEL, "%s%s", text, *name ? "" : conn->params.target_name);
	return cmd->text_in_ptr ? NULL : "no memory for a Text Request";
}

void isert_text_receive(struct isert_conn *conn, struct isert_task *task, const struct isert_rx *rx)
{
	const struct iscsi_hdr *bhs = &isert_rx_hdr(rx)->bhs;
	const char *fault = isert_text_take_query(conn, task->cmd, rx);

	if (fault) {
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
		return;
	}
	isert_task_sequence(task, bhs);
	isert_sq_queue(conn, &task->send, &isert_text_ops);
}
