// SPDX-License-Identifier: GPL-2.0
/*
 * What a SCSI command does, by its CDB and its parameter list. The target core cannot
 * tell us: it leaves the commands of pscsi and tcmu unparsed. Pure logic: also built
 * and fuzzed in userspace.
 */
#include <compat.h>
#include <linux/kernel.h>
#include <scsi/scsi_proto.h>

#include "wire/cdb.h"

/* Opcodes and service actions that <scsi/scsi_proto.h> lacks in some kernel. */
#define ISERT_SANITIZE			0x48
#define ISERT_XDWRITE_10		0x50
#define ISERT_XPWRITE_10		0x51
#define ISERT_ORWRITE_16		0x8b
#define ISERT_WRITE_STREAM_16		0x9a
#define ISERT_WRITE_ATOMIC_16		0x9c
#define ISERT_SERVICE_ACTION_OUT_16	0x9f

#define ISERT_IN		{ ISERT_FLOW_IN, ISERT_CHANGES_NOTHING }
#define ISERT_OUT(change)	{ ISERT_FLOW_OUT, ISERT_CHANGES_##change }

static const struct isert_opcode isert_opcodes[256] = {
	[READ_6]			= ISERT_IN,
	[READ_10]			= ISERT_IN,
	[READ_12]			= ISERT_IN,
	[READ_16]			= ISERT_IN,
	[INQUIRY]			= ISERT_IN,
	[MAINTENANCE_IN]		= ISERT_IN,
	[MODE_SENSE]			= ISERT_IN,
	[MODE_SENSE_10]			= ISERT_IN,
	[PERSISTENT_RESERVE_IN]		= ISERT_IN,
	[READ_CAPACITY]			= ISERT_IN,
	[RECEIVE_COPY_RESULTS]		= ISERT_IN,
	[REPORT_LUNS]			= ISERT_IN,
	[REQUEST_SENSE]			= ISERT_IN,
	[SERVICE_ACTION_IN_16]		= ISERT_IN,

	[MODE_SELECT]			= ISERT_OUT(NOTHING),
	[MODE_SELECT_10]		= ISERT_OUT(NOTHING),
	[PERSISTENT_RESERVE_OUT]	= ISERT_OUT(NOTHING),

	[WRITE_6]			= ISERT_OUT(EXTENT),
	[WRITE_10]			= ISERT_OUT(EXTENT),
	[WRITE_12]			= ISERT_OUT(EXTENT),
	[WRITE_16]			= ISERT_OUT(EXTENT),
	[WRITE_VERIFY]			= ISERT_OUT(EXTENT),
	[WRITE_VERIFY_12]		= ISERT_OUT(EXTENT),
	[WRITE_VERIFY_16]		= ISERT_OUT(EXTENT),
	[WRITE_SAME]			= ISERT_OUT(EXTENT),
	[WRITE_SAME_16]			= ISERT_OUT(EXTENT),
	[COMPARE_AND_WRITE]		= ISERT_OUT(EXTENT),
	[ISERT_ORWRITE_16]		= ISERT_OUT(EXTENT),
	[ISERT_WRITE_ATOMIC_16]		= ISERT_OUT(EXTENT),
	[ISERT_WRITE_STREAM_16]		= ISERT_OUT(EXTENT),
	[ISERT_XDWRITE_10]		= ISERT_OUT(EXTENT),
	[ISERT_XPWRITE_10]		= ISERT_OUT(EXTENT),
	[XDWRITEREAD_10]		= ISERT_OUT(EXTENT),
	[UNMAP]				= ISERT_OUT(UNMAP),
	[EXTENDED_COPY]			= ISERT_OUT(COPY),

	/* Only pscsi and tcmu take these. */
	[ERASE]				= ISERT_OUT(ANY),
	[FORMAT_UNIT]			= ISERT_OUT(ANY),
	[ISERT_SANITIZE]		= ISERT_OUT(ANY),
	[ISERT_SERVICE_ACTION_OUT_16]	= ISERT_OUT(ANY),
	[REASSIGN_BLOCKS]		= ISERT_OUT(ANY),
	[WRITE_FILEMARKS]		= ISERT_OUT(ANY),
	[WRITE_LONG]			= ISERT_OUT(ANY),
	[ZBC_OUT]			= ISERT_OUT(ANY),
};

/* @cdb has at least 16 bytes, and all that it claims to have. */
struct isert_opcode isert_cdb_opcode(const u8 *cdb)
{
	if (likely(cdb[0] != VARIABLE_LENGTH_CMD))
		return isert_opcodes[cdb[0]];

	switch (get_unaligned_be16(cdb + 8)) {
	case READ_32:
		return isert_opcodes[READ_16];
	case WRITE_32:
	case WRITE_VERIFY_32:
	case WRITE_SAME_32:
	case XDWRITEREAD_32:
		/* The core frees a longer CDB with the command, and we may look later. */
		return isert_opcodes[cdb[7] + 8 > 32 ? FORMAT_UNIT : WRITE_16];
	default:
		return (struct isert_opcode){};
	}
}

static bool isert_make_extent(struct isert_extent *extent, u64 lba, u32 blocks)
{
	extent->first = lba;
	extent->last = lba + min_t(u64, blocks - 1, ~lba);
	return blocks;
}

/* For ISERT_CHANGES_EXTENT, in a buffer of 32 bytes or more. Returns false if it is empty. */
bool isert_cdb_extent(const u8 *cdb, struct isert_extent *extent)
{
	bool same = cdb[0] == WRITE_SAME || cdb[0] == WRITE_SAME_16;
	u32 blocks;
	u64 lba;

	/* The opcode's top bits give the CDB's size, and so the place of its fields. */
	switch (cdb[0] >> 5) {
	case 0:
		lba = get_unaligned_be32(cdb) & 0x1fffff;
		blocks = cdb[4] ?: 256;
		break;
	case 3:
		same = get_unaligned_be16(cdb + 8) == WRITE_SAME_32;
		lba = get_unaligned_be64(cdb + 12);
		blocks = get_unaligned_be32(cdb + 28);
		break;
	case 4:
		lba = get_unaligned_be64(cdb + 2);
		blocks = get_unaligned_be32(cdb + 10);
		break;
	case 5:
		lba = get_unaligned_be32(cdb + 2);
		blocks = get_unaligned_be32(cdb + 6);
		break;
	default:
		lba = get_unaligned_be32(cdb + 2);
		blocks = get_unaligned_be16(cdb + 7);
	}

	/* These keep other fields in the top of the count. */
	if (cdb[0] == COMPARE_AND_WRITE)
		blocks &= 0xff;
	else if (cdb[0] == ISERT_WRITE_ATOMIC_16 || cdb[0] == ISERT_WRITE_STREAM_16)
		blocks &= 0xffff;

	if (same && !blocks) {
		*extent = (struct isert_extent){ lba, ~0ULL };
		return true;
	}
	return isert_make_extent(extent, lba, blocks);
}

/* Returns false if the descriptor is empty. */
bool isert_unmap_extent(const u8 *descriptor, struct isert_extent *extent)
{
	return isert_make_extent(extent, get_unaligned_be64(descriptor),
				 get_unaligned_be32(descriptor + 8));
}

/**
 * isert_copy_destination() - find where an EXTENDED COPY that LIO carries out will write
 * @list: its parameter list, padded with zeroes to ISERT_COPY_LIST_LEN
 * @extent: receives the blocks
 *
 * Return: the NAA name of their LUN, in @list; or NULL if LIO will write nothing.
 */
const u8 *isert_copy_destination(const u8 *list, struct isert_extent *extent)
{
	const u32 header_len = 16, lun_len = 32, name_offset = 8;
	u32 luns_len = get_unaligned_be16(list + 2), index;
	const u8 *segment;

	if (luns_len > 2 * lun_len)
		return NULL;
	segment = list + header_len + luns_len;
	index = get_unaligned_be16(segment + 6);
	if (index >= luns_len / lun_len ||
	    !isert_make_extent(extent, get_unaligned_be64(segment + 20),
			       get_unaligned_be16(segment + 10)))
		return NULL;
	return list + header_len + index * lun_len + name_offset;
}
