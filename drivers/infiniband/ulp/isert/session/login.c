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

#include "lio/session.h"
#include "session/login.h"
#include "session/negotiate.h"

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

static enum isert_cause isert_login_cause(u16 status)
{
	switch (status) {
	case ISERT_LOGIN_STATUS(INITIATOR, AUTH_FAILED):
		return ISERT_CAUSE_AUTHENTICATION;
	case ISERT_LOGIN_STATUS(INITIATOR, TGT_FORBIDDEN):
		return ISERT_CAUSE_AUTHORIZATION;
	case ISERT_LOGIN_STATUS(TARGET, SVC_UNAVAILABLE):
		return ISERT_CAUSE_UNAVAILABLE;
	case ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES):
		return ISERT_CAUSE_MEMORY;
	default:
		return ISERT_CAUSE_PROTOCOL;
	}
}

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
	isert_conn_explain_end(conn, isert_login_cause(status), "%pV", &cause);
	va_end(args);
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
static int isert_login_pass_text(struct isert_conn *conn)
{
	struct isert_text out = isert_lio_request_text(conn);
	const struct isert_recv *recv = conn->login->recv;
	char *in = kzalloc(recv->pdu.data_len + 1, ISERT_GFP);
	const char *fault;

	if (!in)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "no memory for its text");

	isert_recv_copy_data(recv, 0, in, recv->pdu.data_len);
	fault = isert_keys_filter(&conn->keys, in, recv->pdu.data_len,
				  conn->negotiation->max_segment_len ?: ISERT_LOGIN_TEXT_LEN,
				  &out);
	kfree(in);
	isert_lio_set_request_len(conn, out.len);

	if (conn->login->requests == 1)
		isert_keys_copy_name(conn->params.initiator_name,
				     conn->keys.identity[ISERT_INITIATOR_NAME]);
	if (fault)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR), "%s",
					  fault);
	return 0;
}

/* The text is filtered anew, as the segment that it offers may have become too long. */
static int isert_login_provide(struct isert_conn *conn)
{
	int err = isert_negotiate_provide(conn);

	return err ? isert_login_lacks_memory(conn, err) : isert_login_pass_text(conn);
}

static int isert_login_negotiate(struct isert_conn *conn)
{
	if (isert_login_pass_text(conn))
		return -EPROTO;
	if (conn->keys.declines_rdma && !isert_lio_is_discovery(conn))
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR),
					  "a normal session needs RDMAExtensions=Yes");
	/* LIO refuses one that is not authentic here, and nothing is set aside for it. */
	if (isert_lio_is_operational(conn) && !conn->negotiation->depth &&
	    isert_negotiate_is_authentic(conn) && isert_login_provide(conn))
		return -ENOMEM;
	/* See isert_session_replace(). */
	isert_lio_leave_replacing_to_us(conn, isert_lio_visit_replaced(conn, NULL));
	return isert_negotiate_request(conn);
}

int isert_login_begin(struct isert_conn *conn)
{
	const char *fault;

	if (isert_lio_adopt_login(conn))
		return isert_login_lacks_memory(conn, -ENOMEM);
	if (isert_negotiate_fix_keys(conn))
		return -ENOMEM;
	fault = isert_lio_check_assumptions(conn);
	if (fault)
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, TARGET_ERROR),
					  "isert-ng does not understand this kernel's LIO: %s",
					  fault);
	return isert_negotiate_start(conn) ?: isert_login_negotiate(conn);
}

static bool isert_login_can_proceed(struct isert_conn *conn)
{
	/* Pairs with isert_reply_sent(). */
	return !smp_load_acquire(&conn->login->reply_busy) && isert_rq_has_arrival(conn->rq);
}

static int isert_login_take_header(struct isert_conn *conn)
{
	struct isert_recv *recv = isert_rq_pop(conn->rq);
	const struct iscsi_hdr *bhs = &isert_recv_hdr(recv)->bhs;
	const struct iscsi_login_req *req = (const void *)bhs;
	struct isert_login *login = conn->login;
	const char *fault;

	fault = isert_pdu_parse(&recv->pdu, isert_recv_hdr(recv), recv->received,
				ISERT_LOGIN_TEXT_LEN);
	if (fault || recv->pdu.hello) {
		isert_conn_fail(conn, ISERT_CAUSE_PROTOCOL, "%s",
				fault ?: "Hello before the end of the login");
		return -EPROTO;
	}

	login->recv = recv;
	login->owes_response = true;
	login->refusal_rsp.itt = req->itt;
	memcpy(login->refusal_rsp.isid, req->isid, sizeof(req->isid));
	if (!login->requests++) {
		login->start_time = jiffies;
		memcpy(conn->params.isid, req->isid, sizeof(req->isid));
	}
	return isert_lio_take_request(conn, bhs, login->requests == 1);
}

int isert_login_receive(struct isert_conn *conn)
{
	if (isert_conn_closing(conn) || !isert_login_can_proceed(conn))
		return -ECONNRESET;
	isert_lio_take_turn(conn);
	if (isert_login_take_header(conn))
		return -EPROTO;

	if (conn->login->requests > 1) {
		/* LIO looked before we had the turn. */
		if (!isert_lio_group_is_enabled(conn))
			return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, SVC_UNAVAILABLE),
						  "the portal group was disabled");
		return isert_login_negotiate(conn);
	}

	if (isert_login_pass_text(conn))
		return -EPROTO;
	if (isert_lio_joins_session(conn))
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
	if (isert_lio_portal_is_removed(conn))
		isert_conn_fail(conn, ISERT_CAUSE_ADMINISTRATOR,
				"the portal was removed before the login ended");
	if (isert_conn_closing(conn) || isert_login_can_proceed(conn)) {
		login->parked = false;
		isert_lio_run_login(conn);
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
	if (!isert_lio_has_yielded(conn))
		isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, INIT_ERR),
				   "LIO could not accept its keys");
	else if (!isert_lio_group_is_enabled(conn))
		isert_conn_fail(conn, ISERT_CAUSE_ADMINISTRATOR, "the portal group was disabled");
	else
		isert_conn_fail(conn, ISERT_CAUSE_TIMEOUT, "no login within %u s",
				ISERT_LOGIN_SECONDS);
	isert_lio_take_turn(conn);
}

/* LIO is about to free its connection. This may run inside the login work. */
void isert_login_detach(struct isert_conn *conn)
{
	spin_lock(&conn->login->lock);
	conn->login->wants_request = false;
	conn->login->parked = false;
	isert_lio_detach(conn);
	spin_unlock(&conn->login->lock);
}

static int isert_login_copy_reply(struct isert_conn *conn)
{
	struct isert_text text = { .size = ISERT_LOGIN_TEXT_LEN };

	text.data = kzalloc(text.size, ISERT_GFP);
	if (!text.data)
		return -ENOMEM;
	conn->login->reply.payload = text.data;
	text.len = isert_lio_copy_response_text(conn, text.data);
	isert_keys_note_answers(&conn->keys, &text);
	/* One of the spare buffers is for the answer to our own ping. */
	if (!isert_keys_declare(&conn->keys, ISERT_SPARE_RECVS - 1, &text))
		return -EMSGSIZE;

	conn->login->reply.payload_len = ALIGN(text.len, ISCSI_PAD_LEN);
	memcpy(&conn->login->rsp, isert_lio_response(conn), ISCSI_HDR_LEN);
	hton24(conn->login->rsp.dlength, text.len);
	return 0;
}

static void isert_login_send_reply(struct isert_conn *conn)
{
	conn->login->owes_response = false;
	conn->login->reply_busy = true;
	isert_sq_queue(conn, &conn->login->reply, &isert_reply_ops);
}

int isert_login_send(struct isert_conn *conn)
{
	const struct iscsi_login_rsp *rsp = isert_lio_response(conn);
	u16 status = rsp->status_class << 8 | rsp->status_detail;
	bool complete = isert_lio_login_is_complete(conn);

	if (status) {
		isert_login_refuse(conn, status, "%s",
				   isert_login_status_text(conn->login, status));
		return 0;
	}
	if (complete && !isert_negotiate_is_authentic(conn))
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(INITIATOR, AUTH_FAILED),
					  "authentication failed");
	if (isert_login_copy_reply(conn))
		return isert_login_refuse(conn, ISERT_LOGIN_STATUS(TARGET, NO_RESOURCES),
					  "no room for the response");
	if (complete)
		return 0;

	isert_lio_yield_turn(conn);
	isert_rq_release(conn->rq, conn->login->recv);
	isert_login_send_reply(conn);
	conn->login->wants_request = true;
	/* The portal's thread still uses LIO's login, and resumes us when it has let go. */
	if (conn->login->requests > 1)
		isert_login_resume(conn);
	return 0;
}

/* Sends the last response, with the window that LIO did not know when it built it. */
void isert_login_accept(struct isert_conn *conn)
{
	conn->login->rsp.max_cmdsn = cpu_to_be32(isert_lio_max_cmd_sn(conn));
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
