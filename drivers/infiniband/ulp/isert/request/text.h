/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TEXT_H
#define ISERT_TEXT_H

#include "task/task.h"

/* The SendTargets answer under way. The receive context's own. */
struct isert_targets {
	char *query;
	struct isert_listing chunk;
	u32 chunk_sent;
	u32 fetched;
	u32 ttt;			/* what a request for more must quote; 0 if none may */
	u32 last_ttt;
};

void isert_text_receive(struct isert_conn *conn, struct isert_task *task,
			const struct isert_recv *recv);
void isert_text_free(struct isert_conn *conn);

#endif /* ISERT_TEXT_H */
