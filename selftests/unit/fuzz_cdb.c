// SPDX-License-Identifier: GPL-2.0
#include <assert.h>
#include <string.h>

#include "wire/cdb.h"

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	u8 list[ISERT_COPY_LIST_LEN], cdb[32];
	struct isert_extent extent;
	const u8 *name;

	if (size < sizeof(list))
		return 0;
	memcpy(list, data, sizeof(list));
	memcpy(cdb, data, sizeof(cdb));

	if (isert_cdb_opcode(cdb).change == ISERT_CHANGES_EXTENT && isert_cdb_extent(cdb, &extent))
		assert(extent.first <= extent.last);
	name = isert_copy_destination(list, &extent);
	if (name)
		assert(extent.first <= extent.last && name + ISERT_NAA_LEN <= list + sizeof(list));
	return 0;
}
