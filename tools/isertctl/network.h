/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_NETWORK_H
#define ISERTCTL_NETWORK_H

#include <net/if.h>
#include <netinet/in.h>

#include "files.h"

/* An IPv4 address is held as an IPv4-mapped IPv6 one. */
struct endpoint {
	struct in6_addr address;
	unsigned int port;
};

/* A network interface, and an RDMA port under it. */
struct path {
	struct path *next;
	char netdev[IF_NAMESIZE];
	char device[TEXT_SIZE];
	char port[TEXT_SIZE];
	bool active;
	bool ethernet;
	bool siw;
	bool software;
	bool bridged;		/* a bridge, macvlan or the like lies between them */
};

bool endpoint_parse(struct endpoint *endpoint, const char *text);
bool endpoint_is_wildcard(const struct endpoint *endpoint);
bool endpoint_has_tcp_listener(const struct endpoint *endpoint);

struct path *paths_find(const struct endpoint *endpoint, char netdev[IF_NAMESIZE]);
void paths_free(struct path *paths);
bool rival_find(const char *netdev, char rival[IF_NAMESIZE]);

#define OWN_NAMESPACE	"/proc/self/ns/net"

long long namespace_number(const char *path);

#endif /* ISERTCTL_NETWORK_H */
