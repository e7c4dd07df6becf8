/* SPDX-License-Identifier: GPL-2.0 */
/* A login as LIO keeps it. */
#ifndef ISERT_LIO_LOGIN_H
#define ISERT_LIO_LOGIN_H

#include "lio/core.h"

/* From the connection request to the end of the login. LIO has the same limit. */
#define ISERT_LOGIN_SECONDS	TA_LOGIN_TIMEOUT

struct isert_lio_login {
	const struct iscsi_np *np;	/* set once LIO has found the group, and has a login work */
	struct semaphore *yielded;	/* the portal group's, while LIO thinks that it holds it */
};

/* The keys whose present value can be read. */
enum isert_lio_key {
	ISERT_KEY_AUTH_METHOD,
	ISERT_KEY_INITIAL_R2T,
	ISERT_KEY_FIRST_BURST,
	ISERT_KEY_MAX_SEGMENT,
	ISERT_LIO_KEYS,
};

/* The request in hand. */
int isert_lio_take_request(struct isert_conn *conn, const struct iscsi_hdr *bhs, bool first);
struct isert_text isert_lio_request_text(struct isert_conn *conn);
void isert_lio_set_request_len(struct isert_conn *conn, u32 len);
bool isert_lio_joins_session(const struct isert_conn *conn);
bool isert_lio_is_operational(const struct isert_conn *conn);
void isert_lio_leave_replacing_to_us(struct isert_conn *conn, bool ours);

/* The response that LIO has built. */
const struct iscsi_login_rsp *isert_lio_response(const struct isert_conn *conn);
u32 isert_lio_copy_response_text(const struct isert_conn *conn, char *to);
bool isert_lio_login_is_complete(const struct isert_conn *conn);

/* Once LIO has found the portal group. */
int isert_lio_adopt_login(struct isert_conn *conn);
const char *isert_lio_check_assumptions(struct isert_conn *conn);
bool isert_lio_is_discovery(const struct isert_conn *conn);
bool isert_lio_group_is_enabled(const struct isert_conn *conn);
bool isert_lio_portal_is_removed(const struct isert_conn *conn);
bool isert_lio_must_authenticate(const struct isert_conn *conn);
bool isert_lio_has_authenticated(const struct isert_conn *conn);
const char *isert_lio_key(const struct isert_conn *conn, enum isert_lio_key key);
__printf(2, 3) int isert_lio_set_key(struct isert_conn *conn, const char *fmt, ...);
const char *isert_lio_read_outcome(struct isert_conn *conn, struct isert_params *params);

/* LIO's contexts. */
void isert_lio_yield_turn(struct isert_conn *conn);
void isert_lio_take_turn(struct isert_conn *conn);
void isert_lio_run_login(struct isert_conn *conn);
void isert_lio_detach(struct isert_conn *conn);

static inline bool isert_lio_has_yielded(const struct isert_conn *conn)
{
	return conn->lio_login->yielded;
}

#endif /* ISERT_LIO_LOGIN_H */
