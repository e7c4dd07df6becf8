// SPDX-License-Identifier: GPL-2.0
/* The host's backstores that iSER sessions use. LIO has no place for a fabric's own state. */
#include "task/backstore.h"

static LIST_HEAD(isert_backstores);
static DEFINE_MUTEX(isert_backstores_lock);

static void isert_backstore_free(struct isert_backstore *backstore)
{
	int kind;

	isert_stall_watch_stop(&backstore->stall_watch);
	isert_gate_destroy(&backstore->gate);
	isert_account_close(&backstore->account);
	if (backstore->wq)
		destroy_workqueue(backstore->wq);
	for (kind = 0; kind < ISERT_LANE_KINDS; kind++)
		isert_crew_destroy(&backstore->crews[kind]);
	kfree(backstore);
}

/* For reads and writes. */
static struct isert_backend_traits isert_data_traits(const struct se_device *se_dev)
{
	const char *backend = se_dev->transport->name;
	bool ramdisk = !strcmp(backend, "rd_mcp");

	return (struct isert_backend_traits){
		.sleeps = !ramdisk && strcmp(backend, "iblock"),
		.copies = ramdisk || !strcmp(backend, "fileio"),
	};
}

/* The device behind LUN 0 of an initiator that has none is in no directory. */
static void isert_backstore_name(char name[ISERT_NAME_LEN], const struct se_device *se_dev)
{
	char raw[ISERT_NAME_LEN];

	snprintf(raw, sizeof(raw), "%s/%s", se_dev->transport->name,
		 se_dev->dev_group.cg_item.ci_name ?: "(none)");
	isert_keys_copy_name(name, raw);
}

static struct isert_backstore *isert_backstore_create(const struct se_device *se_dev)
{
	struct isert_backstore *backstore = kzalloc(sizeof(*backstore), ISERT_GFP);
	struct isert_backend_traits data = isert_data_traits(se_dev), other = { .sleeps = true };
	struct workqueue_struct *wq;

	if (!backstore)
		return NULL;
	backstore->se_dev = se_dev;
	backstore->creation_time = se_dev->creation_time;
	kref_init(&backstore->ref);
	isert_account_open(&backstore->account);
	isert_gate_init(&backstore->gate);
	isert_tmr_queue_init(&backstore->tmrs);
	isert_backstore_name(backstore->name, se_dev);
	isert_stall_watch_start(&backstore->stall_watch, &backstore->gate.set, backstore->name);

	/* Its own, since a queue runs only so many items on a CPU, asleep or not. */
	wq = alloc_workqueue("isert_be", WQ_PERCPU, WQ_MAX_ACTIVE);
	backstore->wq = wq;
	if (!wq || isert_crew_init(&backstore->crews[ISERT_LANE_DATA], wq, data) ||
	    isert_crew_init(&backstore->crews[ISERT_LANE_OTHER], wq, other)) {
		isert_backstore_free(backstore);
		return NULL;
	}
	list_add(&backstore->node, &isert_backstores);
	return backstore;
}

/* The caller keeps @se_dev from going meanwhile. Returns NULL for lack of memory. */
struct isert_backstore *isert_backstore_get(const struct se_device *se_dev)
{
	struct isert_backstore *backstore;

	mutex_lock(&isert_backstores_lock);
	list_for_each_entry(backstore, &isert_backstores, node) {
		if (isert_backstore_is(backstore, se_dev)) {
			kref_get(&backstore->ref);
			goto out;
		}
	}
	backstore = isert_backstore_create(se_dev);
out:
	mutex_unlock(&isert_backstores_lock);
	return backstore;
}

static void isert_backstore_unlist(struct kref *ref)
{
	list_del(&container_of(ref, struct isert_backstore, ref)->node);
}

/* After the caller's nexus has been detached, so the last finds no work to wait for. */
void isert_backstore_put(struct isert_backstore *backstore)
{
	bool last;

	mutex_lock(&isert_backstores_lock);
	last = kref_put(&backstore->ref, isert_backstore_unlist);
	mutex_unlock(&isert_backstores_lock);
	if (last)
		isert_backstore_free(backstore);
}
