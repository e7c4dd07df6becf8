/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PORTAL_H
#define ISERT_PORTAL_H

#include "base/lio.h"

int isert_portals_init(void);
void isert_portals_exit(void);

int isert_setup_np(struct iscsi_np *np, struct sockaddr_storage *address);
int isert_accept_np(struct iscsi_np *np, struct iscsit_conn *lio);
void isert_free_np(struct iscsi_np *np);

#endif /* ISERT_PORTAL_H */
