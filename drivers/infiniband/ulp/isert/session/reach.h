/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_REACH_H
#define ISERT_REACH_H

#include "session/devices.h"

/* How far a login would get. Later ones are better. */
enum isert_reach {
	ISERT_REACH_NO_ADDRESS,
	ISERT_REACH_STACKED,
	ISERT_REACH_PORT_DOWN,
	ISERT_REACH_PORTAL,
};

/* Where a listener takes logins. The flags are for a wildcard. */
struct isert_scope {
	struct net *net;
	struct sockaddr_storage address;
	bool all_ipv4;
	bool all_ipv6;
};

const char *isert_reach_text(const struct isert_scope *scope, enum isert_reach reach);
enum isert_reach isert_reach_of(const struct isert_scope *scope);
ssize_t isert_reach_show_devices(const struct isert_scope *scope, char *buf);

#endif /* ISERT_REACH_H */
