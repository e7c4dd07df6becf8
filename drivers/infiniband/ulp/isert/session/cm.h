/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CM_H
#define ISERT_CM_H

#include "session/address.h"
#include "session/backlog.h"

int isert_cm_request(struct isert_backlog *backlog, struct rdma_cm_id *id,
		     const struct rdma_conn_param *request);
void isert_cm_address_going(const struct isert_address *address);
bool isert_cm_address_gone(const struct isert_address *address);

#endif /* ISERT_CM_H */
