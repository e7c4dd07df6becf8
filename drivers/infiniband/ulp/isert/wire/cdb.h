/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CDB_H
#define ISERT_CDB_H

#include <linux/types.h>

/* Which way an opcode's data flows, if it has any. */
enum isert_flow {
	ISERT_FLOW_UNKNOWN,
	ISERT_FLOW_IN,		/* to the initiator */
	ISERT_FLOW_OUT,
};

/* How a command says which blocks it changes. */
enum isert_change {
	ISERT_CHANGES_NOTHING,
	ISERT_CHANGES_EXTENT,	/* in its CDB */
	ISERT_CHANGES_UNMAP,	/* in its parameter list */
	ISERT_CHANGES_COPY,	/* in its parameter list, and perhaps on another LUN */
	ISERT_CHANGES_ANY,	/* in no way that we follow */
};

struct isert_opcode {
	u8 flow;		/* enum isert_flow */
	u8 change;		/* enum isert_change */
};

/* Whether the command changes blocks, and its CDB alone says which. */
static inline bool isert_changes_known_blocks(struct isert_opcode opcode)
{
	return opcode.change == ISERT_CHANGES_EXTENT || opcode.change == ISERT_CHANGES_ANY;
}

static inline bool isert_lists_blocks(struct isert_opcode opcode)
{
	return opcode.change == ISERT_CHANGES_UNMAP || opcode.change == ISERT_CHANGES_COPY;
}

/* Blocks @first to @last, both included. */
struct isert_extent {
	u64 first;
	u64 last;
};

#define ISERT_ALL_BLOCKS		((struct isert_extent){ 0, ~0ULL })

#define ISERT_UNMAP_HEADER_LEN		8
#define ISERT_UNMAP_DESCRIPTOR_LEN	16

/* The longest EXTENDED COPY that LIO takes: a header, two LUNs and one segment. */
#define ISERT_COPY_LIST_LEN		(16 + 2 * 32 + 28)
#define ISERT_NAA_LEN			16

/* The standards give no length for a CDB of the reserved group, or of the vendors' two. */
static inline bool isert_cdb_has_known_length(const u8 *cdb)
{
	return cdb[0] < 0x60 || (cdb[0] >= 0x7f && cdb[0] < 0xc0);
}

struct isert_opcode isert_cdb_opcode(const u8 *cdb);
bool isert_cdb_extent(const u8 *cdb, struct isert_extent *extent);
bool isert_unmap_extent(const u8 *descriptor, struct isert_extent *extent);
const u8 *isert_copy_destination(const u8 *list, struct isert_extent *extent);

#endif /* ISERT_CDB_H */
