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
#include <sys/stat.h>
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

/* @text is like 0.0.0.0:3260 or [fd00::1]:3260. A port that is left out is 0. */
bool endpoint_parse(struct endpoint *endpoint, const char *text)
{
	char host[INET6_ADDRSTRLEN];
	struct in_addr ipv4;
	int end = 0;

	endpoint->port = 0;
	if (inet_pton(AF_INET6, text, &endpoint->address) == 1)
		return true;
	if (sscanf(text, " [%45[^]]]%n:%5u%n", host, &end, &endpoint->port, &end) >= 1)
		return end && !text[end] && inet_pton(AF_INET6, host, &endpoint->address) == 1;
	if (sscanf(text, " %45[^:]%n:%5u%n", host, &end, &endpoint->port, &end) < 1 || text[end] ||
	    !inet_aton(host, &ipv4))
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

/* Such an interface has no hardware address of its own, to which RDMA packets would be sent. */
static bool is_transparent(const char *netdev)
{
	char text[TEXT_SIZE];

	return !read_text(text, NET_DIR "/uevent", netdev) || strstr(text, "DEVTYPE=vlan") ||
	       strstr(text, "DEVTYPE=bond");
}

/* VLANs, bonds and bridges lie upon the interface that an RDMA port knows. */
static bool lies_upon(struct path *path, const char *netdev, const char *base, int depth)
{
	static const char prefix[] = "lower_";
	DEFINE_LISTING(links, NET_DIR, netdev);

	if (!strcmp(netdev, base))
		return true;
	while (depth && listing_next(&links)) {
		if (!strncmp(links.name, prefix, strlen(prefix)) &&
		    lies_upon(path, links.name + strlen(prefix), base, depth - 1)) {
			path->bridged |= !is_transparent(netdev);
			return true;
		}
	}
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

static bool ethernet_port_serves(struct path *path)
{
	char base[TEXT_SIZE];

	/* Unused entries of the GID table cannot be read. The first in use is the port's own. */
	for (int i = 0; exists(PORT_DIR "/gid_attrs/ndevs/%d", path->device, path->port, i); i++)
		if (read_text(base, PORT_DIR "/gid_attrs/ndevs/%d", path->device, path->port, i))
			return lies_upon(path, path->netdev, base, MAX_NESTING);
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
	path->software = path->siw || !strcmp(text, "rxe");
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

static struct ifaddrs *addresses_get(void)
{
	struct ifaddrs *all;

	if (getifaddrs(&all))
		err(STATUS_FAILED, "cannot list the network addresses");
	return all;
}

/* Without the label of an alias, such as eth0:1. */
static char *interface_name(const struct ifaddrs *entry, char name[IF_NAMESIZE])
{
	snprintf(name, IF_NAMESIZE, "%.*s", (int)strcspn(entry->ifa_name, ":"), entry->ifa_name);
	return name;
}

/* Sets @netdev to an interface that has the address, with RDMA or not; empty if there is none. */
struct path *paths_find(const struct endpoint *endpoint, char netdev[IF_NAMESIZE])
{
	struct path *paths = NULL;
	struct ifaddrs *all = addresses_get();

	*netdev = '\0';
	for (struct ifaddrs *entry = all; entry; entry = entry->ifa_next) {
		struct in6_addr address;

		if (!interface_address(entry->ifa_addr, &address) ||
		    !endpoint_covers(endpoint, &address))
			continue;
		paths_add(&paths, interface_name(entry, netdev));
	}
	freeifaddrs(all);
	return paths;
}

static bool has_rdma(const char *netdev)
{
	struct path *paths = NULL;
	bool found;

	paths_add(&paths, netdev);
	found = paths;
	paths_free(paths);
	return found;
}

/* By default Linux answers an ARP request for any of its addresses on any interface. */
static bool answers_for_others(const char *netdev)
{
	static const char *const settings[] = { "arp_ignore", "arp_filter" };

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++)
		if (read_number("proc/sys/net/ipv4/conf/all/%s", settings[i]) ||
		    read_number("proc/sys/net/ipv4/conf/%s/%s", netdev, settings[i]))
			return false;
	return true;
}

static in_addr_t ipv4_of(const struct sockaddr *address)
{
	return ((const struct sockaddr_in *)address)->sin_addr.s_addr;
}

static bool share_subnet(const struct ifaddrs *a, const struct ifaddrs *b)
{
	return a->ifa_addr && a->ifa_addr->sa_family == AF_INET && b->ifa_addr &&
	       b->ifa_addr->sa_family == AF_INET &&
	       !((ipv4_of(a->ifa_addr) ^ ipv4_of(b->ifa_addr)) & ipv4_of(a->ifa_netmask));
}

/* Finds another RDMA interface that will answer ARP for an address of @netdev. */
bool rival_find(const char *netdev, char rival[IF_NAMESIZE])
{
	struct ifaddrs *all = addresses_get();
	bool found = false;

	for (struct ifaddrs *own = all; own && !found; own = own->ifa_next) {
		if (strcmp(interface_name(own, rival), netdev))
			continue;
		for (struct ifaddrs *other = all; other && !found; other = other->ifa_next)
			found = share_subnet(own, other) &&
				strcmp(interface_name(other, rival), netdev) &&
				answers_for_others(rival) && has_rdma(rival);
	}
	freeifaddrs(all);
	return found;
}

void paths_free(struct path *paths)
{
	while (paths) {
		struct path *next = paths->next;

		free(paths);
		paths = next;
	}
}

/* The inode number of the network namespace at @path, or -1. */
long long namespace_number(const char *path)
{
	struct stat status;

	return stat(path, &status) ? -1 : (long long)status.st_ino;
}
