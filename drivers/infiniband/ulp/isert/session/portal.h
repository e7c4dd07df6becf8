/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PORTAL_H
#define ISERT_PORTAL_H

#include "lio/transport.h"

void isert_portals_init(void);

/* For struct isert_transport_ops. */
struct isert_portal *isert_portal_open(const struct sockaddr_storage *address);
struct isert_conn *isert_portal_accept(struct isert_portal *portal);
void isert_portal_close(struct isert_portal *portal);

#endif /* ISERT_PORTAL_H */
