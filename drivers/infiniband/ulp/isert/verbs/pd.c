// SPDX-License-Identifier: GPL-2.0
/*
 * Protection domains. Some adapters have few, so connections share one. Not where rdma_rw
 * registers memory for them: any peer of a domain could use or invalidate those keys.
 */
#include <linux/slab.h>

#include "verbs/pd.h"

struct isert_shared_pd {
	struct list_head node;
	struct ib_pd *pd;
	u32 users;
};

/* Not client data of the device: that goes before the CM has ended its connections. */
static LIST_HEAD(isert_shared_pds);
static DEFINE_MUTEX(isert_shared_pds_lock);

static struct isert_shared_pd *isert_shared_pd_find(const struct ib_device *device)
{
	struct isert_shared_pd *shared;

	lockdep_assert_held(&isert_shared_pds_lock);
	list_for_each_entry(shared, &isert_shared_pds, node)
		if (shared->pd->device == device)
			return shared;
	return NULL;
}

static struct ib_pd *isert_shared_pd_get(struct ib_device *device)
{
	struct isert_shared_pd *shared = isert_shared_pd_find(device);
	struct ib_pd *pd;

	if (shared) {
		shared->users++;
		return shared->pd;
	}

	shared = kmalloc(sizeof(*shared), GFP_KERNEL);
	if (!shared)
		return ERR_PTR(-ENOMEM);
	pd = ib_alloc_pd(device, 0);
	if (IS_ERR(pd)) {
		kfree(shared);
		return pd;
	}
	*shared = (struct isert_shared_pd){ .pd = pd, .users = 1 };
	list_add(&shared->node, &isert_shared_pds);
	return pd;
}

struct ib_pd *isert_pd_get(struct ib_device *device, u32 port)
{
	struct ib_pd *pd;

	if (rdma_protocol_iwarp(device, port) || device->attrs.max_sgl_rd)
		return ib_alloc_pd(device, 0);

	mutex_lock(&isert_shared_pds_lock);
	pd = isert_shared_pd_get(device);
	mutex_unlock(&isert_shared_pds_lock);
	return pd;
}

void isert_pd_put(struct ib_pd *pd)
{
	struct isert_shared_pd *shared;
	bool last = true;

	mutex_lock(&isert_shared_pds_lock);
	shared = isert_shared_pd_find(pd->device);
	if (shared && shared->pd == pd) {
		last = !--shared->users;
		if (last) {
			list_del(&shared->node);
			kfree(shared);
		}
	}
	mutex_unlock(&isert_shared_pds_lock);
	if (last)
		ib_dealloc_pd(pd);
}
