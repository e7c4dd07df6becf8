// SPDX-License-Identifier: GPL-2.0
/*
 * Text Requests, of which LIO knows one: SendTargets. Each request is a task of
 * its own, answered with the next slice of conn->targets; a new query replaces
 * the one under way.
 */
#include <linux/slab.h>

#include "request/text.h"
#include "task/response.h"

/* Whatever they negotiate, Linux, libiscsi and FreeBSD receive no more in a normal session. */
#define ISERT_LEGACY_SEGMENT_LEN	128
#define ISERT_MAX_QUERY_LEN		(sizeof("SendTargets=") + ISCSI_IQN_LEN)

void isert_text_free(struct isert_conn *conn)
{
	kfree(conn->targets->query);
	kfree(conn->targets->chunk.text);
}

static int isert_text_next_chunk(struct isert_conn *conn)
{
	struct isert_targets *targets = conn->targets;
	int err;

	isert_sq_pause(conn->sq);
	err = isert_lio_list_targets(conn, targets->query, targets->fetched, &targets->chunk);
	isert_sq_resume(conn->sq);
	if (err)
		return err;
	targets->chunk_sent = 0;
	targets->fetched += targets->chunk.len;
	return 0;
}

/* Leaves the next slice in task->text, and in task->text_ttt the tag that asks for more. */
static int isert_text_next_slice(struct isert_conn *conn, struct isert_task *task)
{
	struct isert_targets *targets = conn->targets;
	u32 len = ALIGN_DOWN(conn->params.send_segment_len, ISCSI_PAD_LEN);

	if (targets->chunk_sent == targets->chunk.len && targets->chunk.more &&
	    isert_text_next_chunk(conn))
		return -ENOMEM;

	if (!conn->params.discovery && !conn->keys.knows_rfc7145)
		len = ISERT_LEGACY_SEGMENT_LEN;
	len = min(len, targets->chunk.len - targets->chunk_sent);
	task->text_len = len;
	if (!isert_task_alloc_text(task))
		return -ENOMEM;

	memcpy(task->text, targets->chunk.text + targets->chunk_sent, len);
	targets->chunk_sent += len;
	targets->ttt = 0;
	if (targets->chunk.more || targets->chunk_sent < targets->chunk.len)
		targets->ttt = targets->last_ttt;
	task->text_ttt = targets->ttt;
	return 0;
}

static u32 isert_build_text(struct isert_conn *conn, struct isert_send *send)
{
	struct isert_task *task = isert_task_of_send(send);
	struct iscsi_text_rsp *rsp = isert_build_response(conn, task, ISCSI_OP_TEXT_RSP);

	if (task->text_ttt)
		rsp->flags = ISCSI_FLAG_TEXT_CONTINUE;
	rsp->ttt = cpu_to_be32(task->text_ttt ?: ISCSI_RESERVED_TAG);
	hton24(rsp->dlength, task->text_len);
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_text_ops = {
	.build = isert_build_text,
	.done = isert_task_sent,
};

/* Starts on a new query, if this is one. Returns NULL, or why the request is rejected. */
static const char *isert_text_take_query(struct isert_conn *conn, const struct isert_recv *recv)
{
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	char text[ISERT_MAX_QUERY_LEN + 1] = {};
	u32 ttt = be32_to_cpu(bhs->ttt);
	const char *name;
	char *query;

	if (ttt != ISCSI_RESERVED_TAG)
		return ttt && ttt == conn->targets->ttt ? NULL :
		       "Text Request continues no response of ours";
	if (!(bhs->flags & ISCSI_FLAG_CMD_FINAL) || (bhs->flags & ISCSI_FLAG_TEXT_CONTINUE))
		return "Text Request comes in several parts";

	isert_recv_copy_data(recv, 0, text, min_t(u32, recv->pdu.data_len, ISERT_MAX_QUERY_LEN));
	name = isert_keys_send_targets(text);
	if (!name)
		return "Text Request is not SendTargets";

	/* No name means the session's own target. */
	query = kasprintf(ISERT_GFP, "%s%s", text, *name ? "" : conn->params.target_name);
	if (!query)
		return "no memory for a Text Request";

	isert_text_free(conn);
	*conn->targets = (struct isert_targets){
		.query = query,
		.chunk.more = true,
		.last_ttt = conn->targets->last_ttt % INT_MAX + 1,
	};
	return NULL;
}

void isert_text_receive(struct isert_conn *conn, struct isert_task *task,
			const struct isert_recv *recv)
{
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	const char *fault = isert_text_take_query(conn, recv);

	if (fault) {
		isert_reject(conn, task, bhs, ISCSI_REASON_PROTOCOL_ERROR, fault);
		return;
	}
	if (isert_text_next_slice(conn, task)) {
		isert_conn_fail(conn, ISERT_CAUSE_MEMORY, "no memory for the list of targets");
		isert_task_put(task);
		return;
	}
	isert_window_accept(task, bhs);
	isert_queue_with_text(task, &isert_text_ops);
}
