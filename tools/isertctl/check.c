// SPDX-License-Identifier: GPL-2.0
/*
 * isertctl check: compares what LIO is told to serve with what the module, the
 * network and the RDMA devices can serve. A fix never holds an initiator's name,
 * since it may be pasted into a shell.
 */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "network.h"
#include "report.h"

#define TARGETS_DIR	"sys/kernel/config/target/iscsi"
#define GROUP_PREFIX	"tpgt_"

/* RoCE's largest payload, 4096 bytes, and its headers. */
#define FULL_MTU	4200

struct group {
	char dir[PATH_MAX];
	/* Its path in targetcli. */
	char name[3 * TEXT_SIZE];
};

struct portal {
	const struct group *group;
	const char *name;
	struct endpoint endpoint;
	char netdev[IF_NAMESIZE];
	struct path *paths;
};

static int portal_count, iser_portal_count;

static void check_module(void)
{
	if (stock_module_loaded())
		advise(report(STATUS_ERROR, "stock-module", "%s", module_problem()),
		       "install isert-ng for this kernel (see dkms status); then disable iSER on all portals, run 'modprobe -r ib_isert' and enable it again");
}

static void report_no_device(const struct portal *portal)
{
	if (endpoint_is_wildcard(&portal->endpoint))
		advise(report(STATUS_ERROR, "no-device",
			      "portal %s: no interface has both an address and an RDMA device",
			      portal->name),
		       "give an address to an interface that 'rdma link' shows; without an adapter, run 'rdma link add rxe0 type rxe netdev INTERFACE'");
	else if (*portal->netdev)
		advise(report(STATUS_ERROR, "no-device", "portal %s: %s has no RDMA device",
			      portal->name, portal->netdev),
		       "load the adapter's RDMA driver; without an adapter, run 'rdma link add rxe0 type rxe netdev %s'",
		       portal->netdev);
	else
		advise(report(STATUS_ERROR, "no-address", "portal %s: no interface has the address",
			      portal->name),
		       "add it to an interface that 'rdma link' shows, or delete the portal");
}

static void check_paths(const struct portal *portal)
{
	enum status if_down = STATUS_ERROR;
	const struct path *path;

	for (path = portal->paths; path; path = path->next)
		if (path->active)
			if_down = STATUS_WARNING;

	for (path = portal->paths; path; path = path->next) {
		long long mtu = read_number("sys/class/net/%s/mtu", path->netdev);

		if (!path->active)
			advise(report(if_down, "port-down", "port %s of %s (%s) is not active",
				      path->port, path->device, path->netdev),
			       "run 'ip link set %s up', and check the cable and the %s",
			       path->netdev, path->ethernet ? "switch" : "subnet manager");
		/* The MTU of IPoIB has no bearing on RDMA. */
		if (path->ethernet && mtu >= 0 && mtu < FULL_MTU)
			advise(report(STATUS_WARNING, "small-mtu",
				      "%s has an MTU of %lld, so RDMA uses small packets",
				      path->netdev, mtu),
			       "raise it to at least %d on the switches and initiators, then run 'ip link set %s mtu 9000'",
			       FULL_MTU, path->netdev);
	}
}

/* Returns whether siw is kept from listening. Not for one address on which it does listen. */
static bool check_siw(const struct portal *portal)
{
	const struct path *path = portal->paths;

	while (path && !path->siw)
		path = path->next;
	if (!path || !endpoint_has_tcp_listener(&portal->endpoint))
		return false;

	advise(report(STATUS_ERROR, "siw-collision",
		      "portal %s: %s needs TCP port %u, which LIO's own listener holds",
		      portal->name, path->device, portal->endpoint.port),
	       "delete the portal, run \"unshare --net targetcli '%s/portals' create 0.0.0.0 %u\" and enable iSER on that; or use rxe instead of siw",
	       portal->group->name, portal->endpoint.port);
	return true;
}

/* The module's name for a portal is canonical, and the one in configfs is as it was typed. */
static bool portal_waits(const struct portal *portal, char reason[TEXT_SIZE])
{
	DEFINE_LISTING(all, PORTALS_DIR);
	struct endpoint other;

	while (listing_next(&all))
		if (endpoint_parse(&other, all.name) &&
		    !memcmp(&other, &portal->endpoint, sizeof(other)))
			return read_text(reason, PORTALS_DIR "/%s/reason", all.name) && *reason;
	return false;
}

static void check_iser_portal(const struct portal *portal)
{
	char reason[TEXT_SIZE];

	/* A wildcard goes on listening when the kernel fails to add a device to it. */
	if (!portal->paths)
		report_no_device(portal);
	else if (endpoint_is_wildcard(&portal->endpoint))
		check_siw(portal);
	else if (portal_waits(portal, reason) && !check_siw(portal))
		advise(report(STATUS_ERROR, "not-listening", "portal %s does not listen: %s",
			      portal->name, reason),
		       "it tries again every second; 'rdma resource show cm_id' shows who holds a port");
	check_paths(portal);
}

/* Beside iSER portals, one that no RDMA device serves is taken to be meant for TCP. */
static void check_tcp_portal(const struct portal *portal)
{
	if (iser_portal_count && !portal->paths)
		return;

	check_siw(portal);
	/* LIO would load the module too, but not say why it cannot. */
	advise(report(iser_portal_count ? STATUS_WARNING : STATUS_ERROR, "iser-off",
		      "portal %s of %s does not have iSER enabled", portal->name,
		      portal->group->name),
	       "modprobe ib_isert && targetcli '%s/portals/%s' enable_iser true && targetcli saveconfig",
	       portal->group->name, portal->name);
	if (!portal->paths)
		report_no_device(portal);
}

static bool has_iser(const struct group *group, const char *portal)
{
	return read_number("%s/np/%s/iser", group->dir, portal) == 1;
}

static bool is_empty(const struct group *group, const char *dir)
{
	DEFINE_LISTING(entries, "%s/%s", group->dir, dir);

	return !entries.count;
}

static bool an_acl_demands_chap(const struct group *group)
{
	DEFINE_LISTING(acls, "%s/acls", group->dir);

	while (listing_next(&acls))
		if (read_number("%s/acls/%s/attrib/authentication", group->dir, acls.name) == 1)
			return true;
	return false;
}

static void check_access(const struct group *group)
{
	if (!read_number("%s/enable", group->dir))
		advise(report(STATUS_WARNING, "group-disabled", "%s is disabled", group->name),
		       "targetcli '%s' enable", group->name);
	if (is_empty(group, "lun"))
		advise(report(STATUS_WARNING, "no-lun", "%s has no LUN", group->name),
		       "targetcli '%s/luns' create BACKSTORE", group->name);
	if (is_empty(group, "acls") && !read_number("%s/attrib/generate_node_acls", group->dir))
		advise(report(STATUS_WARNING, "no-acl", "%s admits no initiator", group->name),
		       "targetcli '%s/acls' create INITIATOR_NAME", group->name);
	if (!read_number("%s/attrib/authentication", group->dir) && an_acl_demands_chap(group))
		advise(report(STATUS_WARNING, "acl-only-chap",
			      "in %s only ACLs demand CHAP, which LIO does not enforce over TCP",
			      group->name),
		       "set authentication=0 on each ACL that needs no CHAP, then run \"targetcli '%s' set attribute authentication=1\"",
		       group->name);
}

static void check_group(const struct group *group)
{
	DEFINE_LISTING(portals, "%s/np", group->dir);

	while (listing_next(&portals)) {
		struct portal portal = { .group = group, .name = portals.name };

		if (!endpoint_parse(&portal.endpoint, portal.name))
			continue;
		portal.paths = paths_find(&portal.endpoint, portal.netdev);
		if (has_iser(group, portal.name)) {
			check_iser_portal(&portal);
			check_access(group);
		} else {
			check_tcp_portal(&portal);
		}
		paths_free(portal.paths);
	}
}

static void count_portals(const struct group *group)
{
	DEFINE_LISTING(portals, "%s/np", group->dir);

	portal_count += portals.count;
	while (listing_next(&portals))
		iser_portal_count += has_iser(group, portals.name);
}

static void visit_groups(void (*visit)(const struct group *group))
{
	DEFINE_LISTING(targets, TARGETS_DIR);
	struct group group;

	while (listing_next(&targets)) {
		DEFINE_LISTING(entries, TARGETS_DIR "/%s", targets.name);

		while (listing_next(&entries)) {
			const char *target = targets.name, *entry = entries.name;

			if (strncmp(entry, GROUP_PREFIX, strlen(GROUP_PREFIX)))
				continue;
			snprintf(group.dir, sizeof(group.dir), TARGETS_DIR "/%s/%s", target, entry);
			snprintf(group.name, sizeof(group.name), "/iscsi/%s/tpg%s", target,
				 entry + strlen(GROUP_PREFIX));
			visit(&group);
		}
	}
}

static void check_window(const char *id)
{
	long long depth = read_number(CONNECTIONS_DIR "/%s/queue_depth", id);
	long long window = read_number(CONNECTIONS_DIR "/%s/window", id);
	char device[TEXT_SIZE], initiator[TEXT_SIZE];

	if (window <= 0 || window >= depth)
		return;
	read_text(device, CONNECTIONS_DIR "/%s/device", id);
	read_text(initiator, CONNECTIONS_DIR "/%s/initiator_name", id);
	advise(report(STATUS_WARNING, "queue-depth",
		      "%s serves only %lld of the %lld commands allowed to %s", device, window,
		      depth, initiator),
	       "its receive queue is too small for more: lower the ACL's cmdsn_depth to %lld, or add a session",
	       window);
}

enum status check_command(const struct options *options)
{
	DEFINE_LISTING(ids, CONNECTIONS_DIR);

	check_module();
	visit_groups(count_portals);
	if (!portal_count)
		advise(report(STATUS_ERROR, "no-portal", "LIO has no iSCSI portal"),
		       "run 'targetcli /iscsi create', or 'targetcli restoreconfig' for a saved set-up");
	visit_groups(check_group);
	while (listing_next(&ids))
		check_window(ids.name);
	return report_finish(options);
}
