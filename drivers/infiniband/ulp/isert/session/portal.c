// SPDX-License-Identifier: GPL-2.0
/*
 * Portals. Each keeps a listener on its address for as long as LIO has it: while
 * no RDMA device has the address, the portal waits and tries again.
 */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/inetdevice.h>
#include <linux/kthread.h>
#include <net/addrconf.h>

#include "session/cm.h"
#include "session/login.h"
#include "session/portal.h"
#include "session/sysfs.h"

struct isert_portal {
	struct kobject kobj;
	struct list_head node;
	struct sockaddr_storage address;
	struct isert_backlog *backlog;
	struct isert_conn *handed;	/* last given to LIO; the portal thread's own */

	/* The listen work's own, but for set-up and removal. */
	struct delayed_work listen_work;
	struct rdma_cm_id *listener;
	struct rdma_cm_id *ipv4_listener;
	int error;			/* why there is no listener */
	bool stale;			/* set by anyone: the listener must be replaced */
	bool removed;
};

static LIST_HEAD(isert_portals);
static DEFINE_SPINLOCK(isert_portals_lock);

static void isert_portal_relisten(struct isert_portal *portal)
{
	WRITE_ONCE(portal->stale, true);
	mod_delayed_work(isert_slow_wq, &portal->listen_work, 0);
}

static int isert_portal_event(struct rdma_cm_id *id, struct rdma_cm_event *event)
{
	struct isert_portal *portal = id->context;

	if (event->event == RDMA_CM_EVENT_CONNECT_REQUEST)
		return isert_cm_request(portal->backlog, id, &event->param.conn);
	/* Not from here: the old listener holds the port until this handler has returned. */
	if (event->event == RDMA_CM_EVENT_DEVICE_REMOVAL ||
	    event->event == RDMA_CM_EVENT_ADDR_CHANGE)
		isert_portal_relisten(portal);
	return 0;
}

static bool isert_lacks_device(int error)
{
	return error == -ENODEV || error == -EADDRNOTAVAIL;
}

static const char *isert_listen_error_text(int error)
{
	if (!error)
		return "";
	if (isert_lacks_device(error))
		return "no RDMA device has this address";
	if (error == -EADDRINUSE)
		return "the port is in use; with siw, by LIO's own TCP listener";
	return error == -ENOMEM ? "out of memory" : "the RDMA device refused to listen";
}

static void isert_portal_stop_listening(struct isert_portal *portal)
{
	if (portal->listener)
		rdma_destroy_id(portal->listener);
	if (portal->ipv4_listener)
		rdma_destroy_id(portal->ipv4_listener);
	portal->listener = NULL;
	portal->ipv4_listener = NULL;
}

static int isert_listen(struct isert_portal *portal, void *address, struct rdma_cm_id **listener)
{
	struct rdma_cm_id *id;

	id = rdma_create_id(&init_net, isert_portal_event, portal, RDMA_PS_TCP, IB_QPT_RC);
	if (IS_ERR(id))
		return PTR_ERR(id);
	*listener = id;
	return rdma_set_afonly(id, 1) ?: rdma_bind_addr(id, address) ?:
	       rdma_listen(id, ISERT_PENDING_LOGINS);
}

static bool isert_ipv6_takes_ipv4(void)
{
#if IS_ENABLED(CONFIG_IPV6)
	return !READ_ONCE(init_net.ipv6.sysctl.bindv6only);
#else
	return false;
#endif
}

static int isert_portal_listen(struct isert_portal *portal)
{
	const struct sockaddr_in6 *in6 = (void *)&portal->address;
	struct sockaddr_in any4 = { .sin_family = AF_INET, .sin_port = in6->sin6_port };
	int err = isert_listen(portal, &portal->address, &portal->listener);

	/* [::] takes IPv4 too, as for TCP. On iWARP the CM cannot do that with one listener. */
	if (!err && in6->sin6_family == AF_INET6 && ipv6_addr_any(&in6->sin6_addr) &&
	    isert_ipv6_takes_ipv4())
		err = isert_listen(portal, &any4, &portal->ipv4_listener);
	if (err)
		isert_portal_stop_listening(portal);

	if (err && isert_listen_error_text(err) != isert_listen_error_text(portal->error))
		pr_warn("%s: cannot listen: %s (%pe)\n", portal->backlog->origin.address,
			isert_listen_error_text(err), ERR_PTR(err));
	else if (!err && portal->error)
		pr_info("%s: listening\n", portal->backlog->origin.address);
	WRITE_ONCE(portal->error, err);
	return err;
}

/* Polls while it waits: no event says when a RoCE port has learnt an address. */
static void isert_portal_listen_work(struct work_struct *work)
{
	struct isert_portal *portal = container_of(work, struct isert_portal, listen_work.work);

	if (READ_ONCE(portal->removed))
		return;
	if (READ_ONCE(portal->stale)) {
		isert_portal_stop_listening(portal);
		WRITE_ONCE(portal->stale, false);
	}
	if (!portal->listener && isert_portal_listen(portal))
		queue_delayed_work(isert_slow_wq, &portal->listen_work, HZ);
}

/* A listener stays bound to the device that had its address, wherever the address goes. */
static int isert_address_changed(const struct net_device *dev, unsigned long event,
				 sa_family_t family, const void *bytes)
{
	struct isert_address address = { family, bytes, dev->ifindex };
	struct isert_portal *portal;

	if (!net_eq(dev_net(dev), &init_net))
		return NOTIFY_DONE;
	if (event == NETDEV_DOWN)
		isert_cm_address_gone(&address);

	spin_lock_bh(&isert_portals_lock);
	list_for_each_entry(portal, &isert_portals, node)
		if (isert_address_is(&address, &portal->address))
			isert_portal_relisten(portal);
	spin_unlock_bh(&isert_portals_lock);
	return NOTIFY_DONE;
}

static int isert_inet_event(struct notifier_block *nb, unsigned long event, void *data)
{
	const struct in_ifaddr *ifa = data;

	return isert_address_changed(ifa->ifa_dev->dev, event, AF_INET, &ifa->ifa_local);
}

static int isert_inet6_event(struct notifier_block *nb, unsigned long event, void *data)
{
	const struct inet6_ifaddr *ifa = data;

	return isert_address_changed(ifa->idev->dev, event, AF_INET6, &ifa->addr);
}

static struct notifier_block isert_inet_notifier = { .notifier_call = isert_inet_event };
static struct notifier_block isert_inet6_notifier = { .notifier_call = isert_inet6_event };

int isert_portals_init(void)
{
	int err = register_inetaddr_notifier(&isert_inet_notifier);

	if (err)
		return err;
	err = register_inet6addr_notifier(&isert_inet6_notifier);
	if (err)
		unregister_inetaddr_notifier(&isert_inet_notifier);
	return err;
}

void isert_portals_exit(void)
{
	unregister_inet6addr_notifier(&isert_inet6_notifier);
	unregister_inetaddr_notifier(&isert_inet_notifier);
}

ISERT_ATTR(portal, address, "%s", portal->backlog->origin.address);
ISERT_ATTR(portal, state, "%s", READ_ONCE(portal->error) ? "waiting" : "listening");
ISERT_ATTR(portal, reason, "%s", isert_listen_error_text(READ_ONCE(portal->error)));
ISERT_ATTR(portal, pending_logins, "%zu", isert_backlog_count(portal->backlog));

static struct attribute *isert_portal_attrs[] = {
	&address_attr.attr,
	&state_attr.attr,
	&reason_attr.attr,
	&pending_logins_attr.attr,
	NULL,
};
ATTRIBUTE_GROUPS(isert_portal);

static void isert_portal_release(struct kobject *kobj)
{
	struct isert_portal *portal = container_of(kobj, struct isert_portal, kobj);

	isert_backlog_put(&portal->backlog->origin);
	kfree(portal);
}

static const struct kobj_type isert_portal_type = {
	.release = isert_portal_release,
	.sysfs_ops = &kobj_sysfs_ops,
	.default_groups = isert_portal_groups,
};

/* The portal's thread has finished with the connection that it was given last. */
static void isert_portal_let_go(struct isert_portal *portal)
{
	if (!portal->handed)
		return;
	isert_login_resume(portal->handed);
	kobject_put(&portal->handed->kobj);
	portal->handed = NULL;
}

static void isert_portal_destroy(struct isert_portal *portal)
{
	spin_lock_bh(&isert_portals_lock);
	list_del(&portal->node);
	spin_unlock_bh(&isert_portals_lock);

	WRITE_ONCE(portal->removed, true);
	cancel_delayed_work_sync(&portal->listen_work);
	isert_portal_stop_listening(portal);
	/* The listener's last event may have queued it again. */
	cancel_delayed_work_sync(&portal->listen_work);

	isert_backlog_close_all(portal->backlog);
	isert_portal_let_go(portal);
	kobject_put(&portal->kobj);
}

int isert_setup_np(struct iscsi_np *np, struct sockaddr_storage *address)
{
	struct isert_portal *portal = kzalloc(sizeof(*portal), GFP_KERNEL);
	int err;

	if (!portal)
		return -ENOMEM;
	portal->backlog = isert_backlog_create(address);
	if (!portal->backlog) {
		kfree(portal);
		return -ENOMEM;
	}
	portal->address = *address;
	kobject_init(&portal->kobj, &isert_portal_type);
	INIT_DELAYED_WORK(&portal->listen_work, isert_portal_listen_work);
	spin_lock_bh(&isert_portals_lock);
	list_add_tail(&portal->node, &isert_portals);
	spin_unlock_bh(&isert_portals_lock);

	queue_delayed_work(isert_slow_wq, &portal->listen_work, 0);
	flush_delayed_work(&portal->listen_work);
	err = READ_ONCE(portal->error);
	if (!err || isert_lacks_device(err))
		err = kobject_add(&portal->kobj, isert_portals_dir, "%s",
				  portal->backlog->origin.address);
	if (err) {
		isert_portal_destroy(portal);
		return err;
	}

	np->np_sockaddr = *address;
	np->np_context = portal;
	return 0;
}

/* In the portal's thread. A signal means that LIO wants it back. */
int isert_accept_np(struct iscsi_np *np, struct iscsit_conn *lio)
{
	struct isert_portal *portal = np->np_context;
	struct isert_conn *conn;

	isert_portal_let_go(portal);
	wait_event_interruptible(portal->backlog->origin.wait,
				 (conn = isert_backlog_take(portal->backlog)) ||
				 kthread_should_stop());
	if (!conn)
		return -EINTR;

	portal->handed = conn;
	kobject_get(&conn->kobj);
	conn->lio = lio;
	lio->context = conn;
	lio->login_family = conn->peer.ss_family;
	lio->login_sockaddr = conn->peer;
	lio->local_sockaddr = conn->local;
	/* The keepalive is ours. Else a change of nopin_timeout would start LIO's as well. */
	lio->nopin_timer_flags = ISCSI_TF_RUNNING;
	return 0;
}

void isert_free_np(struct iscsi_np *np)
{
	isert_portal_destroy(np->np_context);
}
