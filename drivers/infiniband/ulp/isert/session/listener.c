// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps a portal's address listened on, in the network namespace from which iSER was enabled.
 * While no RDMA device has the address, it waits and tries again.
 */
#include <linux/inetdevice.h>
#include <linux/nsproxy.h>
#include <net/addrconf.h>

#include "session/cm.h"
#include "session/listener.h"

static LIST_HEAD(isert_listeners);
static DEFINE_SPINLOCK(isert_listeners_lock);

static void isert_listener_renew(struct isert_listener *listener)
{
	WRITE_ONCE(listener->stale, true);
	mod_delayed_work(isert_slow_wq, &listener->work, 0);
}

static int isert_listener_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct isert_listener *listener = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return isert_device_is_understood(id->device) ?
		       isert_cm_request(listener->backlog, id, &event->param.conn) : -EPROTO;
	/* Not from here: the old id holds the port until this handler has returned. */
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		isert_listener_renew(listener);
	return 0;
}

static bool isert_lacks_device(int error)
{
	return error == -ENODEV || error == -EADDRNOTAVAIL;
}

static const char *isert_listen_error_text(const struct isert_listener *listener, int error)
{
	if (!error)
		return "";
	if (isert_lacks_device(error))
		return isert_reach_text(&listener->scope, ISERT_REACH_NO_ADDRESS);
	if (error == -EADDRINUSE)
		return "the port is in use; with siw, by LIO's own TCP listener";
	return error == -ENOMEM ? "out of memory" : "the RDMA device refused to listen";
}

/* Why no login could arrive now; empty if one could. May sleep. */
const char *isert_listener_trouble(const struct isert_listener *listener)
{
	int error = READ_ONCE(listener->error);

	return error ? isert_listen_error_text(listener, error) :
		       isert_reach_text(&listener->scope, isert_reach_of(&listener->scope));
}

static void isert_listener_drop_ids(struct isert_listener *listener)
{
	if (listener->id)
		rdma_destroy_id(listener->id);
	if (listener->ipv4_id)
		rdma_destroy_id(listener->ipv4_id);
	listener->id = NULL;
	listener->ipv4_id = NULL;
}

static int isert_listen(struct isert_listener *listener, void *address, struct rdma_cm_id **result)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(listener->scope.net, isert_listener_event, listener, RDMA_PS_TCP,
			    IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*result = id;
	return rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, address) ?:
	       rdma_listen(id, ISERT_PENDING_LOGINS);
}

static int isert_listener_try(struct isert_listener *listener)
{
	struct isert_scope *scope = &listener->scope;
	const struct sockaddr_in6 *in6 = (void *)&scope->address;
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = in6->sin6_port };
	const char *name = listener->backlog->origin.address, *text;
	int err = isert_listen(listener, &scope->address, &listener->id);

	/* On iWARP the CM cannot take both families with one id. */
	if (!err && scope->all_ipv6 && scope->all_ipv4)
		err = isert_listen(listener, &any4, &listener->ipv4_id);
	if (err)
		isert_listener_drop_ids(listener);

	text = isert_listen_error_text(listener, err);
	if (err && text != isert_listen_error_text(listener, listener->error))
		pr_warn("%s: cannot listen: %s (%pe)\n", name, text, ERR_PTR(err));
	else if (!err && listener->error)
		pr_info("%s: listening\n", name);
	WRITE_ONCE(listener->error, err);
	return err;
}

/* Polls too: no event says that a port is free, or that an IPv6 address has proved unique. */
static void isert_listener_work(struct work_struct *work)
{
	struct isert_listener *listener = container_of(work, struct isert_listener, work.work);

	if (READ_ONCE(listener->removed))
		return;
	if (READ_ONCE(listener->stale)) {
		isert_listener_drop_ids(listener);
		WRITE_ONCE(listener->stale, false);
	}
	if (!listener->id && isert_listener_try(listener))
		queue_delayed_work(isert_slow_wq, &listener->work, HZ);
}

static bool isert_ipv6_takes_ipv4(const struct net *net)
{
#if IS_ENABLED(CONFIG_IPV6)
	return !READ_ONCE(net->ipv6.sysctl.bindv6only);
#else
	return false;
#endif
}

static void isert_scope_init(struct isert_scope *scope, const struct sockaddr_storage *address)
{
	scope->net = get_net(current->nsproxy->net_ns);
	scope->address = *address;
	if (address->ss_family == AF_INET) {
		scope->all_ipv4 = !((const struct sockaddr_in *)address)->sin_addr.s_addr;
	} else {
		scope->all_ipv6 = ipv6_addr_any(&((const struct sockaddr_in6 *)address)->sin6_addr);
		/* [::] takes IPv4 too, as for TCP. */
		scope->all_ipv4 = scope->all_ipv6 && isert_ipv6_takes_ipv4(scope->net);
	}
}

/* In the process that enables iSER. @listener starts zeroed, and must be stopped in any case. */
int isert_listener_start(struct isert_listener *listener, const struct sockaddr_storage *address,
			 struct isert_backlog *backlog)
{
	int err;

	isert_scope_init(&listener->scope, address);
	listener->backlog = backlog;
	INIT_DELAYED_WORK(&listener->work, isert_listener_work);
	spin_lock_bh(&isert_listeners_lock);
	list_add_tail(&listener->node, &isert_listeners);
	spin_unlock_bh(&isert_listeners_lock);

	queue_delayed_work(isert_slow_wq, &listener->work, 0);
	flush_delayed_work(&listener->work);
	err = READ_ONCE(listener->error);
	return isert_lacks_device(err) ? 0 : err;
}

void isert_listener_stop(struct isert_listener *listener)
{
	spin_lock_bh(&isert_listeners_lock);
	list_del(&listener->node);
	spin_unlock_bh(&isert_listeners_lock);

	WRITE_ONCE(listener->removed, true);
	cancel_delayed_work_sync(&listener->work);
	isert_listener_drop_ids(listener);
	/* An id's last event may have queued it again. */
	cancel_delayed_work_sync(&listener->work);
	put_net(listener->scope.net);
}

static void isert_listeners_retry(void)
{
	struct isert_listener *listener;

	spin_lock_bh(&isert_listeners_lock);
	list_for_each_entry(listener, &isert_listeners, node)
		mod_delayed_work(isert_slow_wq, &listener->work, 0);
	spin_unlock_bh(&isert_listeners_lock);
}

/* An id stays bound to the device that had its address, wherever the address goes. */
static int isert_address_changed(const struct net_device *dev, unsigned long event,
				 sa_family_t family, const void *bytes)
{
	struct isert_address address = { dev_net(dev), family, bytes, dev->ifindex };
	struct isert_listener *listener;

	if (event == NETDEV_DOWN)
		isert_cm_address_gone(&address);

	spin_lock_bh(&isert_listeners_lock);
	list_for_each_entry(listener, &isert_listeners, node)
		if (isert_address_is(&address, listener->scope.net, &listener->scope.address))
			isert_listener_renew(listener);
	spin_unlock_bh(&isert_listeners_lock);
	return NOTIFY_DONE;
}

static int isert_inet_event(struct notifier_block *nb, unsigned long event, void *data)
{
	const struct in_ifaddr *ifa = data;

	return isert_address_changed(ifa->ifa_dev->dev, event, AF_INET, &ifa->ifa_local);
}

/* Before the routes and the GID go. IPv6 has no such moment, and its notifiers may not sleep. */
static int isert_inet_early_event(struct notifier_block *nb, unsigned long event, void *data)
{
	const struct in_ifaddr *ifa = data;
	const struct net_device *dev = ifa->ifa_dev->dev;
	struct isert_address address = { dev_net(dev), AF_INET, &ifa->ifa_local, dev->ifindex };

	if (event == NETDEV_DOWN)
		isert_cm_address_going(&address);
	return NOTIFY_DONE;
}

static int isert_inet6_event(struct notifier_block *nb, unsigned long event, void *data)
{
	const struct inet6_ifaddr *ifa = data;

	return isert_address_changed(ifa->idev->dev, event, AF_INET6, &ifa->addr);
}

static struct notifier_block isert_inet_early_notifier = {
	.notifier_call = isert_inet_early_event,
	.priority = 1,
};

static struct notifier_block isert_inet_notifier = { .notifier_call = isert_inet_event };
static struct notifier_block isert_inet6_notifier = { .notifier_call = isert_inet6_event };

int isert_listeners_init(void)
{
	int err = isert_devices_init(isert_listeners_retry);

	if (err)
		return err;
	err = register_inetaddr_notifier(&isert_inet_early_notifier);
	if (err)
		goto exit_devices;
	err = register_inetaddr_notifier(&isert_inet_notifier);
	if (err)
		goto unregister_early;
	err = register_inet6addr_notifier(&isert_inet6_notifier);
	if (err)
		goto unregister_inet;
	return 0;

unregister_inet:
	unregister_inetaddr_notifier(&isert_inet_notifier);
unregister_early:
	unregister_inetaddr_notifier(&isert_inet_early_notifier);
exit_devices:
	isert_devices_exit();
	return err;
}

void isert_listeners_exit(void)
{
	unregister_inet6addr_notifier(&isert_inet6_notifier);
	unregister_inetaddr_notifier(&isert_inet_notifier);
	unregister_inetaddr_notifier(&isert_inet_early_notifier);
	isert_devices_exit();
}
