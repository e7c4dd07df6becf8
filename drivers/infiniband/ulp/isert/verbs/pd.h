/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PD_H
#define ISERT_PD_H

#include <rdma/ib_verbs.h>

struct ib_pd *isert_pd_get(struct ib_device *device, u32 port);
void isert_pd_put(struct ib_pd *pd);

#endif /* ISERT_PD_H */
