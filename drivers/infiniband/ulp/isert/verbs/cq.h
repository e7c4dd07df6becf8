/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CQ_H
#define ISERT_CQ_H

#include "base/conn.h"
#include "wire/sizing.h"

/* A connection's two completion queues. */
struct isert_poller {
	struct ib_cq *send_cq;
	struct ib_cq *recv_cq;
	u32 comp_vector;
	bool draining;			/* every completion is awaited */
	bool stopped;
	struct work_struct work;
	struct isert_conn *conn;
};

void isert_poller_init(struct isert_conn *conn);
int isert_cqs_create(struct isert_conn *conn, const struct isert_queue_sizes *sizes);
void isert_cqs_await_sends(struct isert_poller *poller);
void isert_cqs_await_all(struct isert_poller *poller);
void isert_poller_stop(struct isert_poller *poller);
void isert_cqs_destroy(struct isert_poller *poller);

#endif /* ISERT_CQ_H */
