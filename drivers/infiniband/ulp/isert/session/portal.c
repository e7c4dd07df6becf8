// SPDX-License-Identifier: GPL-2.0
/* A portal as LIO and sysfs see it. */
#include <linux/kthread.h>

#include "base/sysfs.h"
#include "session/listener.h"
#include "session/login.h"
#include "session/portal.h"

struct isert_portal {
	struct kobject kobj;
	struct isert_backlog *backlog;
	struct isert_listener listener;
	struct isert_conn *handed;	/* last given to LIO; the portal thread's own */
};

/* A counter for each cause. */
struct isert_cause_files {
	char names[ISERT_CAUSES][32];
	struct isert_indexed_attr attrs[ISERT_CAUSES];
	struct attribute *list[ISERT_CAUSES + 1];
};

static struct isert_portal *isert_portal_of(struct kobject *kobj)
{
	return container_of(kobj, struct isert_portal, kobj);
}

ISERT_ATTR(portal, address, "%s", portal->backlog->origin.address);
ISERT_ATTR(portal, state, "%s",
	   *isert_listener_trouble(&portal->listener) ? "waiting" : "listening");
ISERT_ATTR(portal, reason, "%s", isert_listener_trouble(&portal->listener));
ISERT_ATTR(portal, namespace, "%u", portal->listener.scope.net->ns.inum);
ISERT_ATTR(portal, pending_logins, "%zu", isert_backlog_count(portal->backlog));
ISERT_ATTR(portal, logins, "%lld", atomic64_read(&portal->backlog->origin.logins));

static ssize_t devices_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct isert_listener *listener = &isert_portal_of(kobj)->listener;

	if (READ_ONCE(listener->error))
		return sysfs_emit(buf, "\n");
	return isert_reach_show_devices(&listener->scope, buf);
}

static struct kobj_attribute devices_attr = __ATTR_RO(devices);

static ssize_t isert_refusals_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct isert_origin *origin = &isert_portal_of(kobj)->backlog->origin;

	return sysfs_emit(buf, "%lld\n", atomic64_read(&origin->refusals[isert_attr_index(attr)]));
}

static ssize_t isert_disconnects_show(struct kobject *kobj, struct kobj_attribute *attr, char *buf)
{
	const struct isert_origin *origin = &isert_portal_of(kobj)->backlog->origin;

	return sysfs_emit(buf, "%lld\n",
			  atomic64_read(&origin->disconnects[isert_attr_index(attr)]));
}

static struct attribute *isert_portal_attrs[] = {
	&address_attr.attr,
	&state_attr.attr,
	&reason_attr.attr,
	&devices_attr.attr,
	&namespace_attr.attr,
	&pending_logins_attr.attr,
	&logins_attr.attr,
	NULL,
};

static struct isert_cause_files isert_refusal_files, isert_disconnect_files;

static const struct attribute_group *isert_portal_groups[] = {
	&(struct attribute_group){ .attrs = isert_portal_attrs },
	&(struct attribute_group){ .attrs = isert_refusal_files.list },
	&(struct attribute_group){ .attrs = isert_disconnect_files.list },
	NULL,
};

static void __init isert_cause_files_init(struct isert_cause_files *files, const char *prefix,
					  typeof(isert_refusals_show) *show)
{
	int cause;

	for (cause = 0; cause < ISERT_CAUSES; cause++) {
		char *name = files->names[cause];

		snprintf(name, sizeof(files->names[0]), "%s_%s", prefix, isert_cause_names[cause]);
		files->attrs[cause] = ISERT_INDEXED_ATTR(name, show, cause);
		files->list[cause] = &files->attrs[cause].attr.attr;
	}
}

void __init isert_portals_init(void)
{
	isert_cause_files_init(&isert_refusal_files, "refusals", isert_refusals_show);
	isert_cause_files_init(&isert_disconnect_files, "disconnects", isert_disconnects_show);
}

static void isert_portal_release(struct kobject *kobj)
{
	struct isert_portal *portal = isert_portal_of(kobj);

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

void isert_portal_close(struct isert_portal *portal)
{
	/* Its files use the listener's namespace. */
	if (portal->kobj.state_in_sysfs)
		kobject_del(&portal->kobj);
	isert_listener_stop(&portal->listener);
	isert_backlog_close_all(portal->backlog);
	isert_portal_let_go(portal);
	kobject_put(&portal->kobj);
}

struct isert_portal *isert_portal_open(const struct sockaddr_storage *address)
{
	struct isert_portal *portal = kzalloc(sizeof(*portal), GFP_KERNEL);
	int err;

	if (!portal)
		return ERR_PTR(-ENOMEM);
	portal->backlog = isert_backlog_create(address);
	if (!portal->backlog) {
		kfree(portal);
		return ERR_PTR(-ENOMEM);
	}
	kobject_init(&portal->kobj, &isert_portal_type);

	err = isert_listener_start(&portal->listener, address, portal->backlog) ?:
	      kobject_add(&portal->kobj, isert_dirs[ISERT_PORTALS_DIR], "%s",
			  portal->backlog->origin.address);
	if (err) {
		isert_portal_close(portal);
		return ERR_PTR(err);
	}
	return portal;
}

struct isert_conn *isert_portal_accept(struct isert_portal *portal)
{
	struct isert_conn *conn;

	isert_portal_let_go(portal);
	wait_event_interruptible(portal->backlog->origin.wait,
				 (conn = isert_backlog_take(portal->backlog)) ||
				 kthread_should_stop());
	if (conn) {
		portal->handed = conn;
		kobject_get(&conn->kobj);
	}
	return conn;
}
