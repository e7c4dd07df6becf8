// SPDX-License-Identifier: GPL-2.0
/* From a portal's address to its network interfaces, and from those to RDMA ports. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <ifaddrs.h>
#include <net/ethernet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "network.h"

#define NET_DIR		"sys/class/net/%s"
#define DEVICES_DIR	"sys/class/infiniband"
#define PORT_DIR	DEVICES_DIR "/%s/ports/%s"

/* The kernel's limit on interfaces stacked upon each other. */
#define MAX_NESTING	8

static struct in6_addr mapped(struct in_addr address)
{
	return (struct in6_addr){ .s6_addr32 = { 0, 0, htonl(0xffff), address.s_addr } };
}

/* @text is like 0.0.0.0:3260 or [fd00::1]:3260. */
bool endpoint_parse(struct endpoint *endpoint, const char *text)
{
	char host[INET6_ADDRSTRLEN];
	struct in_addr ipv4;

	if (sscanf(text, "[%45[^]]]:%5u", host, &endpoint->port) == 2)
		return inet_pton(AF_INET6, host, &endpoint->address) == 1;
	if (sscanf(text, "%45[^:]:%5u", host, &endpoint->port) != 2 || !inet_aton(host, &ipv4))
		return false;
	endpoint->address = mapped(ipv4);
	return true;
}

bool endpoint_is_wildcard(const struct endpoint *endpoint)
{
	const struct in6_addr *address = &endpoint->address;

	return IN6_IS_ADDR_V4MAPPED(address) ? !address->s6_addr32[3] :
					       IN6_IS_ADDR_UNSPECIFIED(address);
}

/* Whether an initiator that connects to @address reaches @endpoint. */
static bool endpoint_covers(const struct endpoint *endpoint, const struct in6_addr *address)
{
	if (!endpoint_is_wildcard(endpoint))
		return IN6_ARE_ADDR_EQUAL(&endpoint->address, address);
	/* An interface has a link-local address even if nobody uses it. */
	return IN6_IS_ADDR_V4MAPPED(address) ||
	       (!IN6_IS_ADDR_V4MAPPED(&endpoint->address) && !IN6_IS_ADDR_LINKLOCAL(address));
}

static bool interface_address(const struct sockaddr *any, struct in6_addr *address)
{
	if (any && any->sa_family == AF_INET)
		*address = mapped(((const struct sockaddr_in *)any)->sin_addr);
	else if (any && any->sa_family == AF_INET6)
		*address = ((const struct sockaddr_in6 *)any)->sin6_addr;
	else
		return false;
	return true;
}

/*
 * Tries to bind, and never listens. On a wildcard, siw ties its own socket to its
 * interface, so a socket that is tied to another meets only LIO's.
 */
bool endpoint_has_tcp_listener(const struct endpoint *endpoint)
{
	struct sockaddr_in6 in6 = { AF_INET6, htons(endpoint->port), 0, endpoint->address, 0 };
	struct sockaddr_in in = { AF_INET, in6.sin6_port, { endpoint->address.s6_addr32[3] }, {} };
	bool ipv4 = IN6_IS_ADDR_V4MAPPED(&endpoint->address), taken;
	int fd = socket(ipv4 ? AF_INET : AF_INET6, SOCK_STREAM, 0), yes = 1;

	if (fd < 0)
		return false;
	taken = !setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) &&
		!setsockopt(fd, SOL_SOCKET, SO_BINDTODEVICE, "lo", sizeof("lo")) &&
		(ipv4 ? bind(fd, &in, sizeof(in)) : bind(fd, &in6, sizeof(in6))) &&
		errno == EADDRINUSE;
	close(fd);
	return taken;
}

/* VLANs and bonds lie upon the interface that an RDMA port knows. */
static bool lies_upon(const char *netdev, const char *base, int depth)
{
	static const char prefix[] = "lower_";
	DEFINE_LISTING(links, NET_DIR, netdev);

	if (!strcmp(netdev, base))
		return true;
	while (depth && listing_next(&links))
		if (!strncmp(links.name, prefix, strlen(prefix)) &&
		    lies_upon(links.name + strlen(prefix), base, depth - 1))
			return true;
	return false;
}

/* Whether the interface's hardware address holds these bytes of the port's first GID. */
static bool address_holds_gid(const struct path *path, int first, int count)
{
	char text[TEXT_SIZE], bytes[3 * sizeof(struct in6_addr) + 1];
	struct in6_addr gid;

	read_text(text, PORT_DIR "/gids/0", path->device, path->port);
	if (inet_pton(AF_INET6, text, &gid) != 1)
		return false;
	for (int i = 0; i < count; i++)
		sprintf(bytes + 3 * i, ":%02x", gid.s6_addr[first + i]);
	read_text(text, NET_DIR "/address", path->netdev);
	return strstr(text, bytes + 1);
}

static bool ethernet_port_serves(const struct path *path)
{
	char base[TEXT_SIZE];

	/* Unused entries of the GID table cannot be read. The first in use is the port's own. */
	for (int i = 0; exists(PORT_DIR "/gid_attrs/ndevs/%d", path->device, path->port, i); i++)
		if (read_text(base, PORT_DIR "/gid_attrs/ndevs/%d", path->device, path->port, i))
			return lies_upon(path->netdev, base, MAX_NESTING);
	/* In Linux 6.1 an iWARP port names no interface, but its GID begins with the address. */
	return address_holds_gid(path, 0, ETH_ALEN);
}

/* An IPoIB interface's hardware address ends in its port's GUID, as the port's first GID does. */
static bool infiniband_port_serves(const struct path *path)
{
	return address_holds_gid(path, 8, 8);
}

static struct path *path_create(const char *netdev, const char *device, const char *port)
{
	struct path *path = must(calloc(1, sizeof(*path)));
	char text[TEXT_SIZE];

	snprintf(path->netdev, sizeof(path->netdev), "%s", netdev);
	snprintf(path->device, sizeof(path->device), "%s", device);
	snprintf(path->port, sizeof(path->port), "%s", port);
	read_text(text, PORT_DIR "/link_layer", device, port);
	path->ethernet = !strcmp(text, "Ethernet");
	if (!(path->ethernet ? ethernet_port_serves(path) : infiniband_port_serves(path))) {
		free(path);
		return NULL;
	}

	read_text(text, PORT_DIR "/state", device, port);
	path->active = strstr(text, "ACTIVE");
	read_text(text, DEVICES_DIR "/%s/node_desc", device);
	path->siw = strstr(text, "Software iWARP");
	return path;
}

static void paths_add(struct path **paths, const char *netdev)
{
	DEFINE_LISTING(devices, DEVICES_DIR);

	for (; *paths; paths = &(*paths)->next)
		if (!strcmp((*paths)->netdev, netdev))
			return;

	while (listing_next(&devices)) {
		DEFINE_LISTING(ports, DEVICES_DIR "/%s/ports", devices.name);

		while (listing_next(&ports)) {
			*paths = path_create(netdev, devices.name, ports.name);
			if (*paths)
				paths = &(*paths)->next;
		}
	}
}

/* Sets @netdev to an interface that has the address, with RDMA or not; empty if there is none. */
struct path *paths_find(const struct endpoint *endpoint, char netdev[IF_NAMESIZE])
{
	struct path *paths = NULL;
	struct ifaddrs *all;

	if (getifaddrs(&all))
		err(STATUS_FAILED, "cannot list the network addresses");

	*netdev = '\0';
	for (struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		struct in6_addr address;

		if (!interface_address(entry->ifa_addr, &address) ||
		    !endpoint_covers(endpoint, &address))
			continue;
		/* Without the label of an alias, such as eth0:1. */
		snprintf(netdev, IF_NAMESIZE, "%.*s", (int)strcspn(entry->ifa_name, ":"),
			 entry->ifa_name);
		paths_add(&paths, netdev);
	}
	freeifaddrs(all);
	return paths;
}

void paths_free(struct path *paths)
{
	while (paths) {
		struct path *next = paths->next;

		free(paths);
		paths = next;
	}
}
