/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LOGIN_H
#define ISERT_LOGIN_H

#include "base/conn.h"
#include "base/lio.h"
#include "verbs/rq.h"
#include "verbs/sq.h"

/* Status class and detail of a Login Response. */
#define ISERT_LOGIN_STATUS(class, detail) \
	(ISCSI_STATUS_CLS_##class##_ERR << 8 | ISCSI_LOGIN_STATUS_##detail)

struct isert_login {
	spinlock_t lock;		/* guards queueing LIO's login work against its end */
	bool has_work;			/* LIO has initialised that work */
	bool wants_request;		/* LIO has answered one, and the login goes on */
	bool parked;			/* no context of LIO's has it; under @lock */
	const struct iscsi_np *np;
	bool reply_busy;
	bool owes_response;
	bool refused;
	struct semaphore *yielded;	/* the portal group's, while LIO thinks that it holds it */
	u32 requests;
	unsigned long start_time;	/* when LIO took the first, in jiffies */
	struct isert_recv *recv;	/* the request being answered */
	struct iscsi_login_rsp rsp;
	struct iscsi_login_rsp refusal_rsp;
	struct isert_send reply;
	struct isert_send refusal;
};

int isert_get_login_rx(struct iscsit_conn *lio, struct iscsi_login *login);
int isert_put_login_tx(struct iscsit_conn *lio, struct iscsi_login *login, u32 padded_len);
int isert_validate_params(struct iscsit_conn *lio);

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
