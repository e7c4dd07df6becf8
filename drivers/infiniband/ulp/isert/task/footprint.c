// SPDX-License-Identifier: GPL-2.0
/* Finds the blocks that UNMAP and EXTENDED COPY name in their parameter lists. */
#include <linux/ctype.h>

#include "task/footprint.h"
#include "task/luns.h"

static void isert_footprint_copy(struct isert_task *task, u32 offset, void *to, u32 len)
{
	sg_pcopy_to_buffer(task->data.sg, task->data.nents, to, len, offset);
}

/* Takes every descriptor that the list holds, whatever its header says: that can only add some. */
static int isert_footprint_read_unmap(struct isert_task *task)
{
	u32 len = min_t(u32, task->expected_len, U16_MAX), offset = ISERT_UNMAP_HEADER_LEN;
	struct isert_footprint *footprint = &task->footprint;
	struct isert_extent *extent;

	extent = kvmalloc_array(len / ISERT_UNMAP_DESCRIPTOR_LEN, sizeof(*extent), ISERT_GFP);
	if (!extent)
		return -ENOMEM;
	footprint->extents = extent;
	footprint->hull = (struct isert_extent){ U64_MAX, 0 };

	for (; offset + ISERT_UNMAP_DESCRIPTOR_LEN <= len; offset += ISERT_UNMAP_DESCRIPTOR_LEN) {
		u8 descriptor[ISERT_UNMAP_DESCRIPTOR_LEN];

		isert_footprint_copy(task, offset, descriptor, sizeof(descriptor));
		if (!isert_unmap_extent(descriptor, extent))
			continue;
		footprint->hull.first = min(footprint->hull.first, extent->first);
		footprint->hull.last = max(footprint->hull.last, extent->last);
		extent++;
	}
	footprint->count = extent - footprint->extents;
	footprint->known = footprint->count;
	return 0;
}

/* LIO's NAA name has 32 hex digits: a 6, the company's six, then those of the serial number. */
static bool isert_device_has_name(const struct se_device *se_dev, const u8 *name)
{
	const char *serial = se_dev->t10_wwn.unit_serial;
	char expected[2 * ISERT_NAA_LEN + 1], given[2 * ISERT_NAA_LEN];
	int len = sprintf(expected, "6%06x", se_dev->t10_wwn.company_id & 0xffffff);

	for (; *serial && len < sizeof(given); serial++)
		if (isxdigit(*serial))
			expected[len++] = tolower(*serial);
	memset(expected + len, '0', sizeof(given) - len);

	bin2hex(given, name, ISERT_NAA_LEN);
	return !memcmp(given, expected, sizeof(given));
}

/*
 * Like LIO, prefers the command's own LUN to the first other that has the name, and returns
 * it referenced. It goes by the mappings, since a cancelled command loses its device.
 */
static struct se_lun *isert_find_named_lun(struct isert_task *task, const u8 *name, u64 *number)
{
	struct se_dev_entry *entry, *found = NULL;
	struct se_lun *se_lun = NULL;

	rcu_read_lock();
	isert_for_each_mapping(entry, task->conn) {
		struct se_device *se_dev = isert_mapping_device(entry);

		if ((!found || entry->mapped_lun == task->nexus->lun) && se_dev &&
		    se_dev->dev_attrib.emulate_3pc && isert_device_has_name(se_dev, name))
			found = entry;
	}
	if (found && percpu_ref_tryget_live(&found->se_lun->lun_ref)) {
		se_lun = found->se_lun;
		*number = found->mapped_lun;
	}
	rcu_read_unlock();
	return se_lun;
}

static int isert_footprint_read_copy(struct isert_task *task)
{
	struct isert_footprint *footprint = &task->footprint;
	u8 list[ISERT_COPY_LIST_LEN] = {};
	struct se_lun *se_lun;
	const u8 *name;
	u64 number;

	isert_footprint_copy(task, 0, list, sizeof(list));
	name = isert_copy_destination(list, &footprint->hull);
	if (!name)
		return 0;

	se_lun = isert_find_named_lun(task, name, &number);
	if (!se_lun)
		return 0;
	footprint->nexus = isert_luns_get(task->conn, number,
					  rcu_dereference_raw(se_lun->lun_se_dev));
	percpu_ref_put(&se_lun->lun_ref);
	footprint->known = footprint->nexus;
	return footprint->nexus ? 0 : -ENOMEM;
}

/* For a command that has all its data. Sets task->footprint.known if that names any block. */
int isert_footprint_read(struct isert_task *task)
{
	return task->opcode.change == ISERT_CHANGES_UNMAP ? isert_footprint_read_unmap(task) :
							    isert_footprint_read_copy(task);
}
