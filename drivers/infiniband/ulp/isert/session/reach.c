// SPDX-License-Identifier: GPL-2.0
/*
 * Whether a login could arrive at a listener. The CM lets one listen that nothing can reach,
 * and drops a device from a wildcard without a word. So each address is tried, at the moment
 * that somebody asks: the CM binds to it only through a device that it still has.
 */
#include <linux/if_vlan.h>
#include <linux/inetdevice.h>
#include <linux/slab.h>
#include <net/addrconf.h>
#include <rdma/rdma_cm.h>

#include "session/reach.h"

struct isert_trial {
	struct list_head node;
	struct sockaddr_storage address;
	enum isert_reach reach;
	const struct ib_device *device;	/* only compared */
};

static bool isert_scope_is_wildcard(const struct isert_scope *scope)
{
	return scope->all_ipv4 || scope->all_ipv6;
}

/* Returns the address to fill in; without memory NULL, and the address counts as unreachable. */
static void *isert_trial_add(struct list_head *trials)
{
	struct isert_trial *trial = kzalloc(sizeof(*trial), GFP_NOWAIT | __GFP_NOWARN);

	if (!trial)
		return NULL;
	list_add_tail(&trial->node, trials);
	return &trial->address;
}

static void isert_trials_add_ipv4(struct list_head *trials, const struct net_device *dev)
{
	struct in_device *in_dev = __in_dev_get_rcu(dev);
	const struct in_ifaddr *ifa;
	struct sockaddr_in *in;

	if (!in_dev)
		return;
	in_dev_for_each_ifa_rcu(ifa, in_dev) {
		in = isert_trial_add(trials);
		if (in)
			*in = (struct sockaddr_in){ AF_INET, .sin_addr = { ifa->ifa_local } };
	}
}

static void isert_trials_add_ipv6(struct list_head *trials, const struct net_device *dev)
{
	struct inet6_dev *in6_dev = __in6_dev_get(dev);
	const struct inet6_ifaddr *ifa;
	struct sockaddr_in6 *in6;

	if (!in6_dev)
		return;
	list_for_each_entry_rcu(ifa, &in6_dev->addr_list, if_list) {
		in6 = isert_trial_add(trials);
		if (in6)
			*in6 = (struct sockaddr_in6){ AF_INET6, .sin6_addr = ifa->addr,
						      .sin6_scope_id = dev->ifindex };
	}
}

static void isert_trials_add_all(struct list_head *trials, const struct isert_scope *scope)
{
	struct net_device *dev;

	rcu_read_lock();
	for_each_netdev_rcu(scope->net, dev) {
		if (dev->flags & IFF_LOOPBACK)
			continue;
		if (scope->all_ipv4)
			isert_trials_add_ipv4(trials, dev);
		if (scope->all_ipv6)
			isert_trials_add_ipv6(trials, dev);
	}
	rcu_read_unlock();
}

/* The CM gives rxe the addresses of all that is stacked on its interface. It hears only VLANs. */
static bool isert_rxe_hears(struct net *net, int ifindex)
{
	struct net_device *dev = dev_get_by_index(net, ifindex);
	struct ib_device *rxe;

	if (!dev)
		return false;
	rxe = ib_device_get_by_netdev(dev, RDMA_DRIVER_RXE);
	if (!rxe && is_vlan_dev(dev))
		rxe = ib_device_get_by_netdev(vlan_dev_real_dev(dev), RDMA_DRIVER_RXE);
	dev_put(dev);
	if (rxe)
		ib_device_put(rxe);
	return rxe;
}

static enum isert_reach isert_reach_of_bound(struct rdma_cm_id *id)
{
	struct rdma_dev_addr *bound = &id->route.addr.dev_addr;
	struct ib_port_attr port;

	if (id->device->ops.driver_id == RDMA_DRIVER_RXE &&
	    !isert_rxe_hears(bound->net, bound->bound_dev_if))
		return ISERT_REACH_STACKED;
	if (ib_query_port(id->device, id->port_num, &port) || port.state != IB_PORT_ACTIVE)
		return ISERT_REACH_PORT_DOWN;
	return ISERT_REACH_PORTAL;
}

/* A device's removal waits until the trial is over. */
static int isert_trial_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	return 0;
}

static void isert_trial_run(struct isert_trial *trial, struct net *net)
{
	struct rdma_cm_id *id = rdma_create_id(net, isert_trial_event, NULL, RDMA_PS_TCP,
					       IB_QPT_RC);

	if (IS_ERR(id))
		return;
	/* Any port will do. Both families have it in this place. */
	((struct sockaddr_in *)&trial->address)->sin_port = 0;
	if (!rdma_bind_addr(id, (struct sockaddr *)&trial->address) && id->device &&
	    isert_device_is_understood(id->device)) {
		trial->device = id->device;
		trial->reach = isert_reach_of_bound(id);
	}
	rdma_destroy_id(id);
}

static void isert_trials_run(struct list_head *trials, const struct isert_scope *scope)
{
	struct sockaddr_storage *address;
	struct isert_trial *trial;

	if (isert_scope_is_wildcard(scope)) {
		isert_trials_add_all(trials, scope);
	} else {
		address = isert_trial_add(trials);
		if (address)
			*address = scope->address;
	}
	list_for_each_entry(trial, trials, node)
		isert_trial_run(trial, scope->net);
}

/* Through @device, or through any if that is NULL. */
static enum isert_reach isert_trials_best(struct list_head *trials, const struct ib_device *device)
{
	enum isert_reach best = ISERT_REACH_NO_ADDRESS;
	struct isert_trial *trial;

	list_for_each_entry(trial, trials, node)
		if (!device || trial->device == device)
			best = max(best, trial->reach);
	return best;
}

static void isert_trials_free(struct list_head *trials)
{
	struct isert_trial *trial, *next;

	list_for_each_entry_safe(trial, next, trials, node)
		kfree(trial);
}

/* May sleep. */
enum isert_reach isert_reach_of(const struct isert_scope *scope)
{
	enum isert_reach reach;
	LIST_HEAD(trials);

	isert_trials_run(&trials, scope);
	reach = isert_trials_best(&trials, NULL);
	isert_trials_free(&trials);
	return reach;
}

/* Empty if nothing is amiss. */
const char *isert_reach_text(const struct isert_scope *scope, enum isert_reach reach)
{
	switch (reach) {
	case ISERT_REACH_NO_ADDRESS:
		return isert_scope_is_wildcard(scope) ? "no RDMA device has a usable address" :
							"no RDMA device has this address";
	case ISERT_REACH_STACKED:
		return "the address is on a bridge, macvlan or bond above soft RoCE's interface";
	case ISERT_REACH_PORT_DOWN:
		return "the RDMA port is down";
	default:
		return "";
	}
}

static const char *isert_device_text(const struct isert_scope *scope,
				     const struct isert_device_note *note, enum isert_reach reach)
{
	if (reach == ISERT_REACH_PORTAL)
		return "listening";
	if (reach != ISERT_REACH_NO_ADDRESS)
		return isert_reach_text(scope, reach);
	return note->iwarp ? "no address, or added while a TCP listener held the port" :
			     "no address";
}

/* For sysfs: each device that a wildcard covers, or the one that has the address. */
ssize_t isert_reach_show_devices(const struct isert_scope *scope, char *buf)
{
	struct isert_device_note *notes;
	int count = isert_devices_note(scope->net, &notes), len = 0, i;
	LIST_HEAD(trials);

	isert_trials_run(&trials, scope);
	for (i = 0; i < count && len < PAGE_SIZE - SZ_256; i++) {
		enum isert_reach reach = isert_trials_best(&trials, notes[i].device);

		if (reach != ISERT_REACH_NO_ADDRESS || isert_scope_is_wildcard(scope))
			len += sysfs_emit_at(buf, len, "%s%s: %s", len ? "; " : "", notes[i].name,
					     isert_device_text(scope, &notes[i], reach));
	}
	isert_trials_free(&trials);
	kfree(notes);
	return len + sysfs_emit_at(buf, len, "\n");
}
