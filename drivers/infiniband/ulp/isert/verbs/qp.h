/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_QP_H
#define ISERT_QP_H

#include "base/conn.h"
#include "wire/sizing.h"

/* The adapter's objects, valid until ISERT_CLOSED, and what its limits allow. */
struct isert_verbs {
	struct mutex lock;		/* keeps setting them up apart from their teardown */
	struct ib_qp *qp;
	struct ib_pd *pd;
	struct isert_queue_sizes sizes;
	u32 recv_sges;
	u32 recv_chunk_len;
	size_t max_entry_len;
	bool accepted;			/* the QP has been connected, and must be drained */
};

static inline u32 isert_qp_max_segment_len(const struct isert_verbs *verbs)
{
	return isert_max_segment_len(verbs->recv_sges, verbs->recv_chunk_len);
}

void isert_verbs_init(struct isert_verbs *verbs);
int isert_qp_create(struct isert_conn *conn);
int isert_qp_accept(struct isert_conn *conn, struct rdma_conn_param *reply);
void isert_qp_drain(struct isert_conn *conn);
void isert_qp_destroy(struct isert_conn *conn);

#endif /* ISERT_QP_H */
