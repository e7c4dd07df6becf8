/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_ADDRESS_H
#define ISERT_ADDRESS_H

#include <linux/in.h>
#include <net/ipv6.h>

/* An address that one of the host's interfaces has gained or lost. */
struct isert_address {
	const struct net *net;
	sa_family_t family;
	const void *bytes;
	int ifindex;
};

static inline bool isert_address_is(const struct isert_address *address, const struct net *net,
				    const struct sockaddr_storage *ours)
{
	const struct sockaddr_in6 *in6 = (const void *)ours;
	const struct sockaddr_in *in = (const void *)ours;

	if (!net_eq(net, address->net) || ours->ss_family != address->family)
		return false;
	if (address->family == AF_INET)
		return !memcmp(&in->sin_addr, address->bytes, sizeof(in->sin_addr));
	/* The VLANs of one port all have the same link-local address. */
	return ipv6_addr_equal(&in6->sin6_addr, address->bytes) &&
	       (!in6->sin6_scope_id || in6->sin6_scope_id == address->ifindex);
}

#endif /* ISERT_ADDRESS_H */
