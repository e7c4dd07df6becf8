// SPDX-License-Identifier: GPL-2.0
/* For the portals: which RDMA devices there are, and when one may have a new address. */
#include <linux/slab.h>

#include "session/devices.h"

struct isert_device {
	struct list_head node;
	struct ib_event_handler events;
};

static LIST_HEAD(isert_devices);
static DEFINE_MUTEX(isert_devices_lock);
static void (*isert_devices_changed)(void);
static bool isert_core_differs;
static struct ib_client isert_client;

/* A RoCE port learns of an address some time after its interface does. */
static void isert_device_event(struct ib_event_handler *events, struct ib_event *event)
{
	if (event->event == IB_EVENT_GID_CHANGE || event->event == IB_EVENT_PORT_ACTIVE)
		isert_devices_changed();
}

static int isert_device_add(struct ib_device *device)
{
	struct isert_device *ours;

	if (!isert_device_is_understood(device)) {
		pr_err("built for another RDMA core than the one loaded: install isert-ng again\n");
		WRITE_ONCE(isert_core_differs, true);
		return -EPROTO;
	}

	ours = kzalloc(sizeof(*ours), GFP_KERNEL);
	if (!ours)
		return -ENOMEM;
	ib_set_client_data(device, &isert_client, ours);
	INIT_IB_EVENT_HANDLER(&ours->events, device, isert_device_event);
	ib_register_event_handler(&ours->events);

	mutex_lock(&isert_devices_lock);
	list_add_tail(&ours->node, &isert_devices);
	mutex_unlock(&isert_devices_lock);
	isert_devices_changed();
	return 0;
}

static void isert_device_remove(struct ib_device *device, void *data)
{
	struct isert_device *ours = data;

	mutex_lock(&isert_devices_lock);
	list_del(&ours->node);
	mutex_unlock(&isert_devices_lock);
	ib_unregister_event_handler(&ours->events);
	kfree(ours);
}

static struct ib_client isert_client = {
	.name = KBUILD_MODNAME,
	.add = isert_device_add,
	.remove = isert_device_remove,
};

/* Notes the devices that @net can use, in an array from kmalloc(). Returns their number. */
int isert_devices_note(const struct net *net, struct isert_device_note **notes)
{
	struct isert_device *ours;
	int count = 0;

	mutex_lock(&isert_devices_lock);
	list_for_each_entry(ours, &isert_devices, node)
		count++;
	*notes = kcalloc(count, sizeof(**notes), GFP_KERNEL);

	count = 0;
	list_for_each_entry(ours, &isert_devices, node) {
		struct ib_device *device = ours->events.device;
		struct isert_device_note *note;

		if (!*notes || !rdma_dev_access_netns(device, net))
			continue;
		note = &(*notes)[count++];
		note->device = device;
		note->iwarp = rdma_protocol_iwarp(device, rdma_start_port(device));
		strscpy(note->name, device->name, sizeof(note->name));
	}
	mutex_unlock(&isert_devices_lock);
	return count;
}

/* @changed runs in process context. */
int isert_devices_init(void (*changed)(void))
{
	int err;

	isert_devices_changed = changed;
	err = ib_register_client(&isert_client);
	if (err || !READ_ONCE(isert_core_differs))
		return err;
	ib_unregister_client(&isert_client);
	return -ENOEXEC;
}

void isert_devices_exit(void)
{
	ib_unregister_client(&isert_client);
}
