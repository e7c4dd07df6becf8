// SPDX-License-Identifier: GPL-2.0
/*
 * isertctl check: compares what LIO is told to serve with what the module, the
 * network and the RDMA devices can serve. A fix never holds an initiator's name,
 * since it may be pasted into a shell.
 */
#include <stdio.h>
#include <string.h>

#include "check.h"
#include "lio.h"
#include "module.h"
#include "report.h"

/* RoCE's largest payload, 4096 bytes, and its headers. */
#define FULL_MTU	4200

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
	char loaded[TEXT_SIZE], installed[TEXT_SIZE];

	if (stock_module_loaded())
		advise(report(STATUS_ERROR, "stock-module", "%s", module_problem()),
		       "install isert-ng for this kernel (see dkms status), and run 'isertctl reload'");
	else if (module_describe_loaded(loaded) && module_describe_installed(installed) &&
		 strcmp(loaded, installed))
		advise(report(STATUS_WARNING, "module-differs", "%s is loaded, but %s is installed",
			      loaded, installed),
		       "run 'isertctl reload' to load the installed one; else the next boot will");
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
		       "add it to an interface that 'rdma link' shows; if another network namespace has it, enable iSER from there");
}

/* Returns whether all its ports are down. */
static bool check_paths(const struct portal *portal)
{
	enum status if_down = STATUS_ERROR;
	const struct path *path;

	for (path = portal->paths; path; path = path->next)
		if (path->active)
			if_down = STATUS_WARNING;

	for (path = portal->paths; path; path = path->next) {
		long long mtu = read_number("sys/class/net/%s/mtu", path->netdev);
		char rival[IF_NAMESIZE];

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
		if (rival_find(path->netdev, rival))
			advise(report(STATUS_WARNING, "shared-subnet",
				      "%s is on the subnet of %s and answers ARP for it, so logins can reach the wrong port",
				      rival, path->netdev),
			       "give each port a subnet of its own; or run 'sysctl net.ipv4.conf.all.arp_ignore=1 net.ipv4.conf.all.arp_announce=2' and route by source address");
	}
	return if_down == STATUS_ERROR;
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
	       "delete the portal, run \"unshare --net targetcli '%s/portals' create 0.0.0.0 %u\" and enable iSER on that without unshare; add the device again if it came later; or use rxe instead of siw",
	       portal->group->name, portal->endpoint.port);
	return true;
}

/* We cannot see its interfaces, but the module can. Returns whether it is in another. */
static bool check_namespace(const struct portal *portal, const char *reason)
{
	char number[TEXT_SIZE];

	if (!portal_read(number, &portal->endpoint, "namespace") ||
	    parse_number(number) == namespace_number(OWN_NAMESPACE))
		return false;
	if (*reason)
		advise(report(STATUS_ERROR, "other-namespace",
			      "portal %s is in the network namespace %s, where %s", portal->name,
			      number, reason),
		       "to serve this namespace instead, run \"targetcli '%s/portals/%s' enable_iser false\" and then the same with true",
		       portal->group->name, portal->name);
	return true;
}

/* Returns whether that leaves the portal no path. */
static bool check_bridges(const struct portal *portal)
{
	const struct path *path;
	bool cut_off = true;

	for (path = portal->paths; path; path = path->next)
		cut_off &= path->bridged && path->software;
	for (path = portal->paths; path; path = path->next)
		if (path->bridged)
			advise(report(cut_off ? STATUS_ERROR : STATUS_WARNING, "bridged-address",
				      "portal %s: %s is a bridge or macvlan above %s, which %s its addresses",
				      portal->name, path->netdev, path->device,
				      path->software ? "does not serve" : "may not serve"),
			       "put the address on the interface that 'rdma link' shows, or on a VLAN or bond of it");
	return cut_off;
}

static void check_iser_portal(const struct portal *portal)
{
	char reason[TEXT_SIZE];
	bool explained;

	portal_read(reason, &portal->endpoint, "reason");
	if (check_namespace(portal, reason))
		return;
	if (!portal->paths) {
		report_no_device(portal);
		return;
	}

	explained = check_bridges(portal);
	/* A wildcard may listen on its other devices. */
	if (*reason || endpoint_is_wildcard(&portal->endpoint))
		explained |= check_siw(portal);
	explained |= check_paths(portal);
	if (*reason && !explained)
		advise(report(STATUS_ERROR, "not-listening", "portal %s does not listen: %s",
			      portal->name, reason),
		       "it tries again every second; 'rdma resource show cm_id' shows who holds a port");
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
		if (group_has_iser(group, portal.name)) {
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
		iser_portal_count += group_has_iser(group, portals.name);
}

enum status check_command(const struct options *options)
{
	bool clustered = check_cluster();

	check_module();
	groups_visit(count_portals);
	/* The node that stands by has none. */
	if (!portal_count && !clustered)
		advise(report(STATUS_ERROR, "no-portal", "LIO has no iSCSI portal"),
		       "run 'targetcli /iscsi create', or 'targetcli restoreconfig' for a saved set-up");
	groups_visit(check_group);
	check_sessions();
	return report_finish(options);
}
