/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_NEGOTIATE_H
#define ISERT_NEGOTIATE_H

#include "base/conn.h"
#include "lio/login.h"

struct isert_negotiation {
	u32 max_segment_len;		/* to receive; 0 until the portal group is known */
	u32 depth;			/* that memory has been set aside for; 0 until then */
};

int isert_negotiate_fix_keys(struct isert_conn *conn);
int isert_negotiate_start(struct isert_conn *conn);
int isert_negotiate_provide(struct isert_conn *conn);
int isert_negotiate_request(struct isert_conn *conn);
bool isert_negotiate_is_authentic(const struct isert_conn *conn);
const char *isert_negotiate_finish(struct isert_conn *conn);

#endif /* ISERT_NEGOTIATE_H */
