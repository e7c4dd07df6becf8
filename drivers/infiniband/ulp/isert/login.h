/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LOGIN_H
#define ISERT_LOGIN_H

#include "conn.h"
#include "lio.h"

/* Status class and detail of a Login Response. */
#define ISERT_LOGIN_STATUS(class, detail) \
	(ISCSI_STATUS_CLS_##class##_ERR << 8 | ISCSI_LOGIN_STATUS_##detail)

int isert_get_login_rx(struct iscsit_conn *lio, struct iscsi_login *login);
int isert_put_login_tx(struct iscsit_conn *lio, struct iscsi_login *login, u32 padded_len);
int isert_validate_params(struct iscsit_conn *lio);

void isert_login_resume(struct isert_conn *conn);
void isert_login_accept(struct isert_conn *conn);
int isert_login_refuse(struct isert_conn *conn, u16 status, const char *why);
void isert_login_detach(struct isert_conn *conn);

#endif /* ISERT_LOGIN_H */
