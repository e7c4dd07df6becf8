/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_NEGOTIATE_H
#define ISERT_NEGOTIATE_H

#include "base/conn.h"

struct isert_negotiation {
	u32 max_segment_len;		/* that we will receive; 0 until the portal group is known */
	bool burst_fitted;
};

int isert_negotiate_start(struct isert_conn *conn);
int isert_negotiate_request(struct isert_conn *conn, bool operational);
const char *isert_negotiate_finish(struct isert_conn *conn);

#endif /* ISERT_NEGOTIATE_H */
