/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_DEVICES_H
#define ISERT_DEVICES_H

#include <rdma/ib_verbs.h>

/* A copy of what is known of a device, which may be gone by now. */
struct isert_device_note {
	const struct ib_device *device;	/* only compared */
	char name[IB_DEVICE_NAME_MAX];
	bool iwarp;
};

/* False if the loaded ib_core is not the one whose headers we were built with. */
static inline bool isert_device_is_understood(const struct ib_device *device)
{
	/* It lies behind the table of operations, which is what vendors' cores extend. */
	return device->coredev.owner == device;
}

int isert_devices_init(void (*changed)(void));
void isert_devices_exit(void);
int isert_devices_note(const struct net *net, struct isert_device_note **notes);

#endif /* ISERT_DEVICES_H */
