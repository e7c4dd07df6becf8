/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PARTS_H
#define ISERT_PARTS_H

#include "base/conn.h"

struct isert_conn *isert_conn_alloc(struct rdma_cm_id *id, work_func_t close_work);

#endif /* ISERT_PARTS_H */
