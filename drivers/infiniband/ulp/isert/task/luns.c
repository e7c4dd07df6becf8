// SPDX-License-Identifier: GPL-2.0
/*
 * The LUNs that a session has used. LIO does not say when it unmaps one, so what is left
 * of those is cleared away each time that their number has doubled.
 */
#include "task/luns.h"
#include "task/sysfs.h"

void isert_luns_init(struct isert_luns *luns)
{
	mutex_init(&luns->lock);
	hash_init(luns->table);
}

static struct isert_nexus *isert_luns_add(struct isert_conn *conn, u64 lun,
					  struct se_device *se_dev)
{
	struct isert_nexus *nexus = kzalloc(sizeof(*nexus), ISERT_GFP);
	struct isert_backstore *backstore;

	if (!nexus)
		return NULL;
	backstore = isert_backstore_get(se_dev);
	if (!backstore) {
		kfree(nexus);
		return NULL;
	}

	nexus->conn = conn;
	nexus->backstore = backstore;
	nexus->gate = &backstore->gate;
	nexus->lun = lun;
	if (isert_nexus_publish(nexus)) {
		kobject_put(&nexus->kobj);
		isert_backstore_put(backstore);
		return NULL;
	}
	isert_nexus_attach(nexus, &backstore->gate.set, backstore->crews);
	isert_bin_open(&nexus->bin, conn->pool, &backstore->account, &conn->receive_work);
	hash_add(conn->luns->table, &nexus->table_node, lun);
	WRITE_ONCE(conn->luns->count, conn->luns->count + 1);
	return nexus;
}

static void isert_luns_remove(struct isert_luns *luns, struct isert_nexus *nexus)
{
	kobject_del(&nexus->kobj);
	hash_del(&nexus->table_node);
	WRITE_ONCE(luns->count, luns->count - 1);
	isert_nexus_detach(nexus, &nexus->gate->set);
	isert_bin_close(&nexus->bin);
	isert_backstore_put(nexus->backstore);
	kobject_put(&nexus->kobj);
}

static bool isert_nexus_is_mapped(const struct isert_nexus *nexus)
{
	struct se_dev_entry *entry;
	bool mapped = false;

	rcu_read_lock();
	isert_for_each_mapping(entry, nexus->conn) {
		struct se_device *se_dev = isert_mapping_device(entry);

		mapped |= se_dev && isert_nexus_is(nexus, entry->mapped_lun, se_dev);
	}
	rcu_read_unlock();
	return mapped;
}

static void isert_luns_prune(struct isert_luns *luns)
{
	struct isert_nexus *nexus;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(luns->table, bucket, next, nexus, table_node)
		if (!isert_nexus_is_mapped(nexus) && isert_nexus_is_idle(nexus))
			isert_luns_remove(luns, nexus);
	luns->prune_count = 2 * luns->count;
}

static struct isert_nexus *isert_luns_find(struct isert_luns *luns, u64 lun,
					   const struct se_device *se_dev)
{
	struct isert_nexus *nexus;

	lockdep_assert_held(&luns->lock);
	hash_for_each_possible(luns->table, nexus, table_node, lun)
		if (isert_nexus_is(nexus, lun, se_dev))
			return nexus;
	return NULL;
}

static struct isert_nexus *isert_luns_lookup(struct isert_conn *conn, u64 lun,
					     struct se_device *se_dev, bool prune)
{
	struct isert_luns *luns = conn->luns;
	struct isert_nexus *nexus;

	mutex_lock(&luns->lock);
	nexus = isert_luns_find(luns, lun, se_dev);
	if (unlikely(!nexus)) {
		if (prune && luns->count >= luns->prune_count)
			isert_luns_prune(luns);
		nexus = isert_luns_add(conn, lun, se_dev);
	}
	if (likely(nexus))
		isert_nexus_get(nexus);
	mutex_unlock(&luns->lock);
	return nexus;
}

/* Returns a reference, or NULL for lack of memory. The caller keeps @se_dev from going. */
struct isert_nexus *isert_luns_get(struct isert_conn *conn, u64 lun, struct se_device *se_dev)
{
	return isert_luns_lookup(conn, lun, se_dev, false);
}

/* The same for the receive context, whose command is for another LUN than the last. */
struct isert_nexus *isert_luns_switch(struct isert_conn *conn, struct se_cmd *se_cmd)
{
	conn->luns->latest = isert_luns_lookup(conn, se_cmd->orig_fe_lun, se_cmd->se_dev, true);
	return conn->luns->latest;
}

/* The connection has no task left. May wait for a backend. */
void isert_luns_destroy(struct isert_conn *conn)
{
	struct isert_nexus *nexus;
	struct hlist_node *next;
	int bucket;

	hash_for_each_safe(conn->luns->table, bucket, next, nexus, table_node)
		isert_luns_remove(conn->luns, nexus);
}
