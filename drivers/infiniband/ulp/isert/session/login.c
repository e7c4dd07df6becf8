// SPDX-License-Identifier: GPL-2.0
/*
 * Carries Login Requests to LIO and its responses back. LIO handles the first in
 * the portal's thread and the rest in its login work, one context at a time. Neither
 * is run before its request has come, so a peer that stalls holds no thread.
 *
 * One receive buffer serves the exchange, and is posted again with each response
 * but the last. That one waits for isert_login_accept().
 */
#include <linux/slab.h>

#include "request/watchdog.h"
#include "session/login.h"
#include "session/negotiate.h"
#include "session/replace.h"
#include "task/quirks.h"

static u32 isert_build_reply(struct isert_conn *conn, struct isert_send *send)
{
	memcpy(&send->tx->hdr.bhs, &conn->login->rsp, ISCSI_HDR_LEN);
	return ISERT_HDR_LEN;
}

static void isert_reply_sent(struct isert_conn *conn, struct isert_send *send)
{
	kfree(send->payload);
	send->payload = NULL;
	/* Hands the send back to isert_login_can_proceed(). */
	smp_store_release(&conn->login->reply_busy, false);
	isert_conn_kick_login(conn);
}

static const struct isert_send_ops isert_reply_ops = {
	.build = isert_build_reply,
	.done = isert_reply_sent,
};

static u32 isert_build_refusal(struct isert_conn *conn, struct isert_send *send)
{
	memcpy(&send->tx->hdr.bhs, &conn->login->refusal_rsp, ISCSI_HDR_LEN);
	return ISERT_HDR_LEN;
}

static const struct isert_send_ops isert_refusal_ops = {
	.build = isert_build_refusal,
	.last = true,
};

/*
 * Ends the login, with a Login Response if a request is waiting for one. Only the
 * first call counts. The connection closes once that is sent, and nobody waits.
 */
int isert_login_refuse(struct isert_conn *conn, u16 status, const char *fmt, ...)
{
	struct isert_login *login = conn->login;
	va_list args;
	struct va_format cause = { fmt, &args };

	if (login->refused || isert_conn_closing(conn))
		return -ECONNREFUSED;

	login->refused = true;
	va_start(args, fmt);
	isert_conn_warn(conn, "login refused: %pV", &cause);
	va_end(args);
	isert_conn_explain_end(conn);
	if (login->owes_response) {
		login->refusal_rsp.opcode = ISCSI_OP_LOGIN_RSP;
		login->refusal_rsp.status_class = status >> 8;
		login->refusal_rsp.status_detail = status & 0xff;
		isert_sq_queue(conn, &login->refusal, &isert_refusal_ops);
	} else {
		isert_conn_close(conn);
	}
	return -ECONNREFUSED;
}

int isert_login_lacks_memory(struct isert_conn *conn, int err)
{
	return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
				  "no memory for its buffers: %s", isert_shortage_text(err));
}

/* A signal ends LIO's wait for the portal group: its timer's, or that of any group's removal. */
static const char *isert_login_unavailable_text(const struct isert_login *login)
{
	if (!signal_pending(current))
		return "no enabled target of that name has iSER on this portal";
	if (time_is_before_jiffies(login->start_time + (ISERT_LOGIN_SECONDS - 1) * HZ))
		return "other logins have held the portal group for too long";
	return "a portal group of this portal was disabled while it awaited its turn";
}

static const char *isert_login_status_text(const struct isert_login *login, u16 status)
{
	switch (status) {
	case ISERT_LOGIN_STATUS(INITIATOR, AUTH_FAILED):
		return "authentication failed";
	case ISERT_LOGIN_STATUS(INITIATOR, TGT_FORBIDDEN):
		return "authorization failure: no ACL admits this initiator";
	case ISERT_LOGIN_STATUS(INITIATOR, NO_VERSION):
		return "unsupported iSCSI version";
	case ISERT_LOGIN_STATUS(INITIATOR, MISSING_FIELDS):
		return "InitiatorName, SessionType or TargetName is missing";
	case ISERT_LOGIN_STATUS(TARGET, SVC_UNAVAILABLE):
		return isert_login_unavailable_text(login);
	case ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES):
		return "the target is out of memory";
	default:
		return "the request breaks the login protocol";
	}
}

/* Gives LIO the text of the current request, filtered. */
static int isert_login_pass_text(struct isert_conn *conn, struct iscsi_login *login)
{
	struct isert_text out = { .data = login->req_buf, .size = ISERT_LOGIN_TEXT_LEN };
	struct iscsi_login_req *req = (struct iscsi_login_req *)login->req;
	const struct isert_recv *recv = conn->login->recv;
	char *in = kzalloc(recv->pdu.data_len + 1, ISERT_GFP);
	const char *fault;

	if (!in)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "no memory for its text");

	isert_recv_copy_data(recv, 0, in, recv->pdu.data_len);
	memset(out.data, 0, out.size);
	fault = isert_keys_filter(&conn->keys, in, recv->pdu.data_len,
				  conn->negotiation->max_segment_len ?: ISERT_LOGIN_TEXT_LEN,
				  &out);
	kfree(in);
	hton24(req->dlength, out.len);

	if (conn->login->requests == 1)
		isert_keys_copy_name(conn->params.initiator_name,
				     conn->keys.identity[ISERT_INITIATOR_NAME]);
	if (fault)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR), "%s",
					  fault);
	return 0;
}

/* The text is filtered anew, as the segment that it offers may have become too long. */
static int isert_login_provide(struct isert_conn *conn, struct iscsi_login *login)
{
	int err = isert_negotiate_provide(conn);

	return err ? isert_login_lacks_memory(conn, err) : isert_login_pass_text(conn, login);
}

static int isert_login_negotiate(struct isert_conn *conn, struct iscsi_login *login)
{
	bool operational = login->current_stage == ISCSI_OP_PARMS_NEGOTIATION_STAGE;

	if (isert_login_pass_text(conn, login))
		return -EPROTO;
	if (conn->keys.declines_rdma && !conn->lio->sess->sess_ops->SessionType)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR),
					  "a normal session needs RDMAExtensions=Yes");
	/* LIO refuses one that is not authentic here, and nothing is set aside for it. */
	if (operational && !conn->negotiation->depth &&
	    isert_negotiate_is_authentic(conn->lio, login) && isert_login_provide(conn, login))
		return -ENOMEM;
	login->checked_for_existing = isert_replace_is_ours(conn);
	return isert_negotiate_request(conn);
}

/* LIO has found the portal group, and is about to negotiate the first request's keys. */
int isert_validate_params(struct iscsit_conn *lio)
{
	struct isert_conn *conn = lio->context;

	conn->login->has_work = true;
	conn->login->np = lio->conn_login->np;
	if (isert_quirk_shed_tags(lio))
		return isert_login_lacks_memory(conn, -ENOMEM);
	return isert_negotiate_start(conn) ?: isert_login_negotiate(conn, lio->conn_login);
}

/*
 * LIO lets one login at a time into a portal group, by a semaphore that it holds from the
 * first request to the last. We give that up while the peer has the word, and take it back
 * before LIO goes on, or releases it.
 */
static void isert_login_yield_turn(struct isert_conn *conn)
{
	conn->login->yielded = &conn->lio->tpg->np_login_sem;
	up(conn->login->yielded);
}

static void isert_login_take_turn(struct isert_conn *conn)
{
	if (conn->login->yielded)
		down(conn->login->yielded);
	conn->login->yielded = NULL;
}

static bool isert_login_can_proceed(struct isert_conn *conn)
{
	/* Pairs with isert_reply_sent(). */
	return !smp_load_acquire(&conn->login->reply_busy) && isert_rq_has_arrival(conn->rq);
}

static void isert_login_note_first(struct iscsi_login *login, const struct iscsi_login_req *req)
{
	login->leading_connection = !req->tsih;
	login->current_stage = ISCSI_LOGIN_CURRENT_STAGE(req->flags);
	login->version_min = req->min_version;
	login->version_max = req->max_version;
	memcpy(login->isid, req->isid, sizeof(login->isid));
	login->tsih = be16_to_cpu(req->tsih);
	login->cid = be16_to_cpu(req->cid);
	login->init_task_tag = req->itt;
	login->cmd_sn = be32_to_cpu(req->cmdsn);
	login->initial_exp_statsn = be32_to_cpu(req->exp_statsn);
}

static int isert_login_take_header(struct isert_conn *conn, struct iscsi_login *login)
{
	struct iscsi_login_req *req = (struct iscsi_login_req *)login->req;
	struct isert_recv *recv = isert_rq_pop(conn->rq);
	const char *fault;

	fault = isert_pdu_parse(&recv->pdu, isert_recv_hdr(recv), recv->received,
				ISERT_LOGIN_TEXT_LEN);
	if (fault || recv->pdu.hello) {
		isert_conn_fail(conn, "%s", fault ?: "Hello before the end of the login");
		return -EPROTO;
	}

	memcpy(req, &isert_recv_hdr(recv)->bhs, ISCSI_HDR_LEN);
	conn->login->recv = recv;
	conn->login->owes_response = true;
	conn->login->refusal_rsp.itt = req->itt;
	memcpy(conn->login->refusal_rsp.isid, req->isid, sizeof(req->isid));
	if (!conn->login->requests++) {
		conn->login->start_time = jiffies;
		isert_login_note_first(login, req);
	}
	return iscsi_target_check_login_request(conn->lio, login);
}

int isert_get_login_rx(struct iscsit_conn *lio, struct iscsi_login *login)
{
	struct isert_conn *conn = lio->context;

	if (isert_conn_closing(conn) || !isert_login_can_proceed(conn))
		return -ECONNRESET;
	isert_login_take_turn(conn);
	if (isert_login_take_header(conn, login))
		return -EPROTO;

	if (conn->login->requests > 1) {
		/* LIO looked before we had the turn. */
		if (READ_ONCE(lio->tpg->tpg_state) != TPG_STATE_ACTIVE)
			return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, SVC_UNAVAILABLE),
						  "the portal group was disabled");
		return isert_login_negotiate(conn, login);
	}

	if (isert_login_pass_text(conn, login))
		return -EPROTO;
	if (!login->leading_connection)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, CONN_ADD_FAILED),
					  "an iSER connection cannot join an existing session");
	return 0;
}

/* Starts LIO's login work when it has a request to read, or a login to fail. */
static void isert_login_work(struct work_struct *work)
{
	struct isert_conn *conn = container_of(work, struct isert_conn, login_work.work);
	struct isert_login *login = conn->login;

	spin_lock(&login->lock);
	if (!login->parked)
		goto out;

	/* Removing a portal waits for its logins, and tells them nothing. */
	if (conn->lio->tpg_np && !READ_ONCE(login->np->enabled))
		isert_conn_fail(conn, "the portal was removed before the login ended");
	if (isert_conn_closing(conn) || isert_login_can_proceed(conn)) {
		login->parked = false;
		schedule_delayed_work(&conn->lio->login_work, 0);
	} else {
		queue_delayed_work(isert_slow_wq, &conn->login_work, HZ);
	}
out:
	spin_unlock(&login->lock);
}

/* LIO has let go of the login. If another request is due, it gets that when it comes. */
void isert_login_resume(struct isert_conn *conn)
{
	spin_lock(&conn->login->lock);
	conn->login->parked |= conn->login->wants_request;
	conn->login->wants_request = false;
	spin_unlock(&conn->login->lock);
	isert_conn_kick_login(conn);
}

/* LIO has given up the login, and is about to release the portal group. */
void isert_login_abort(struct isert_conn *conn)
{
	if (!conn->login->yielded)
		isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR),
				   "LIO could not accept its keys");
	else if (READ_ONCE(conn->lio->tpg->tpg_state) != TPG_STATE_ACTIVE)
		isert_conn_fail(conn, "the portal group was disabled");
	else
		isert_conn_fail(conn, "no login within %u s", ISERT_LOGIN_SECONDS);
	isert_login_take_turn(conn);
}

/* LIO is about to free its connection. This may run inside the login work. */
void isert_login_detach(struct isert_conn *conn)
{
	spin_lock(&conn->login->lock);
	conn->login->wants_request = false;
	conn->login->parked = false;
	if (conn->login->has_work)
		cancel_delayed_work(&conn->lio->login_work);
	conn->lio = NULL;
	spin_unlock(&conn->login->lock);
}

static int isert_login_copy_reply(struct isert_conn *conn, const struct iscsi_login *login)
{
	struct isert_text text = { .len = login->rsp_length, .size = ISERT_LOGIN_TEXT_LEN };

	text.data = kzalloc(text.size, ISERT_GFP);
	if (!text.data)
		return -ENOMEM;
	conn->login->reply.payload = text.data;
	memcpy(text.data, login->rsp_buf, text.len);
	isert_keys_note_answers(&conn->keys, &text);
	/* One of the spare buffers is for the answer to our own ping. */
	if (!isert_keys_declare(&conn->keys, ISERT_SPARE_RECVS - 1, &text))
		return -EMSGSIZE;

	conn->login->reply.payload_len = ALIGN(text.len, ISCSI_PAD_LEN);
	memcpy(&conn->login->rsp, login->rsp, ISCSI_HDR_LEN);
	hton24(conn->login->rsp.dlength, text.len);
	return 0;
}

static void isert_login_send_reply(struct isert_conn *conn)
{
	conn->login->owes_response = false;
	conn->login->reply_busy = true;
	isert_sq_queue(conn, &conn->login->reply, &isert_reply_ops);
}

int isert_put_login_tx(struct iscsit_conn *lio, struct iscsi_login *login, u32 padded_len)
{
	const struct iscsi_login_rsp *rsp = (struct iscsi_login_rsp *)login->rsp;
	u16 status = rsp->status_class << 8 | rsp->status_detail;
	struct isert_conn *conn = lio->context;

	if (status) {
		isert_login_refuse(conn, status, "%s",
				   isert_login_status_text(conn->login, status));
		return 0;
	}
	if (login->login_complete && !isert_negotiate_is_authentic(lio, login))
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, AUTH_FAILED),
					  "authentication failed");
	if (isert_login_copy_reply(conn, login))
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "no room for the response");
	if (login->login_complete)
		return 0;

	isert_login_yield_turn(conn);
	isert_rq_release(conn->rq, conn->login->recv);
	isert_login_send_reply(conn);
	conn->login->wants_request = true;
	/* The portal's thread still uses @login, and resumes us when it has let go. */
	if (conn->login->requests > 1)
		isert_login_resume(conn);
	return 0;
}

/* Sends the last response, with the window that LIO did not know when it built it. */
void isert_login_accept(struct isert_conn *conn)
{
	conn->login->rsp.max_cmdsn = cpu_to_be32(atomic_read(&conn->lio->sess->max_cmd_sn));
	isert_login_send_reply(conn);
}

void isert_login_init(struct isert_conn *conn)
{
	spin_lock_init(&conn->login->lock);
	INIT_DELAYED_WORK(&conn->login_work, isert_login_work);
}

/* Before the connection is accepted: posts the buffer for the first request. */
int isert_login_start(struct isert_conn *conn)
{
	int err = isert_send_init(conn, &conn->login->reply) ?:
		  isert_send_init(conn, &conn->login->refusal) ?:
		  isert_rq_stock_up(conn, 1, ISERT_LOGIN_TEXT_LEN, ISERT_RANK_NEEDED);

	if (err)
		return err;
	isert_rq_switch(conn, 1);
	return isert_rq_refill(conn);
}

void isert_login_free(struct isert_login *login)
{
	kfree(login->reply.payload);
}
