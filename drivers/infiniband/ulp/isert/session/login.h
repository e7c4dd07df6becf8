/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LOGIN_H
#define ISERT_LOGIN_H

#include "base/conn.h"
#include "lio/login.h"
#include "verbs/rq.h"
#include "verbs/sq.h"

/* Status class and detail of a Login Response. */
#define ISERT_LOGIN_STATUS(class, detail) \
	(ISCSI_STATUS_CLS_##class##_ERR << 8 | ISCSI_LOGIN_STATUS_##detail)

struct isert_login {
	spinlock_t lock;		/* guards queueing LIO's login work against its end */
	bool wants_request;		/* LIO has answered one, and the login goes on */
	bool parked;			/* no context of LIO's has it; under @lock */
	bool reply_busy;
	bool owes_response;
	bool refused;
	u32 requests;
	unsigned long start_time;	/* when LIO took the first, in jiffies */
	struct isert_recv *recv;	/* the request being answered */
	struct iscsi_login_rsp rsp;
	struct iscsi_login_rsp refusal_rsp;
	struct isert_send reply;
	struct isert_send refusal;
};

/* For struct isert_transport_ops. */
int isert_login_receive(struct isert_conn *conn);
int isert_login_begin(struct isert_conn *conn);
int isert_login_send(struct isert_conn *conn);

void isert_login_init(struct isert_conn *conn);
int isert_login_start(struct isert_conn *conn);
void isert_login_free(struct isert_login *login);
void isert_login_abort(struct isert_conn *conn);
void isert_login_resume(struct isert_conn *conn);
void isert_login_accept(struct isert_conn *conn);
__printf(3, 4) int isert_login_refuse(struct isert_conn *conn, u16 status, const char *fmt, ...);
int isert_login_lacks_memory(struct isert_conn *conn, int err);
void isert_login_detach(struct isert_conn *conn);

#endif /* ISERT_LOGIN_H */
