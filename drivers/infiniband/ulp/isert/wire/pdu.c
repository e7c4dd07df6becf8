// SPDX-License-Identifier: GPL-2.0
/*
 * Checks of received PDUs. The target core trusts its fabric, so nothing reaches it
 * that has not passed through here. Pure logic: also built and fuzzed in userspace.
 */
#include <linux/kernel.h>
#include <linux/string.h>
#include <scsi/scsi_common.h>

#include "wire/pdu.h"

const char *isert_pdu_parse(struct isert_pdu *pdu, const struct isert_hdr *hdr, u32 received,
			    u32 max_data_len)
{
	u32 declared;

	*pdu = (struct isert_pdu){};
	if (received < sizeof(hdr->iser))
		return "message is shorter than an iSER header";

	switch (hdr->iser.flags & ISERT_OPCODE_MASK) {
	case ISCSI_CTRL:
		break;
	case ISER_HELLO:
		pdu->hello = true;
		return received == sizeof(hdr->hello) ? NULL : "Hello has the wrong length";
	default:
		return "unknown iSER opcode";
	}

	if (received < ISERT_HDR_LEN)
		return "PDU is shorter than an iSCSI header";

	pdu->opcode = hdr->bhs.opcode & ISCSI_OPCODE_MASK;
	pdu->ahs_len = hdr->bhs.hlength * ISCSI_PAD_LEN;
	pdu->data_len = ntoh24(hdr->bhs.dlength);

	if (pdu->ahs_len && pdu->opcode != ISCSI_OP_SCSI_CMD)
		return "additional header on a PDU that takes none";
	if (pdu->ahs_len > ISERT_MAX_AHS_LEN)
		return "additional header is longer than MaxAHSLength";
	if (pdu->data_len > max_data_len)
		return "data segment is longer than negotiated";

	declared = ISERT_HDR_LEN + pdu->ahs_len + pdu->data_len;
	/* What a Send has beyond its PDU is ignored. */
	if (received < declared)
		return "PDU declares more data than it carries, as libiscsi 1.19's do";
	return NULL;
}

/* @max_immediate_len is 0 if ImmediateData is No. */
const char *isert_pdu_check_command(const struct isert_pdu *pdu, const struct iscsi_scsi_req *req,
				    u32 max_immediate_len)
{
	u8 direction = req->flags & (ISCSI_FLAG_CMD_READ | ISCSI_FLAG_CMD_WRITE);
	u32 expected_len = be32_to_cpu(req->data_length);

	if (req->opcode & ISCSI_OP_IMMEDIATE)
		return "SCSI command is marked for immediate delivery";
	if (req->itt == RESERVED_ITT)
		return "command has the reserved task tag";
	if (expected_len && direction != ISCSI_FLAG_CMD_READ && direction != ISCSI_FLAG_CMD_WRITE)
		return "command with data must be either a read or a write";

	if (pdu->data_len) {
		if (direction != ISCSI_FLAG_CMD_WRITE)
			return "immediate data on a command that is not a write";
		if (pdu->data_len > expected_len)
			return "immediate data is longer than the command";
		if (pdu->data_len > max_immediate_len)
			return "immediate data breaks ImmediateData or FirstBurstLength";
	}

	if (req->flags & ISCSI_FLAG_CMD_FINAL)
		return NULL;
	if (direction != ISCSI_FLAG_CMD_WRITE || pdu->data_len == expected_len)
		return "command announces Data-Out, but has no data left to write";
	return NULL;
}

/**
 * isert_pdu_join_cdb() - put together a CDB that goes on in the additional header
 * @cdb: the basic header's CDB field, followed by the additional header; joined in place
 * @ahs_len: the length of that, which may be 0
 *
 * Return: NULL, or the fault in words. The target core copies as much of a
 * variable-length CDB as the CDB itself claims, so all of that must be there.
 */
const char *isert_pdu_join_cdb(u8 *cdb, u32 ahs_len)
{
	const u32 ahs_header_len = offsetof(struct iscsi_ecdb_ahdr, ecdb);
	u8 *ahs = cdb + ISCSI_CDB_SIZE;
	u32 extension = 0;

	if (ahs_len) {
		if (ahs[offsetof(struct iscsi_ecdb_ahdr, ahstype)] != ISCSI_AHSTYPE_CDB)
			return "additional header is not an extended CDB";
		/* AHSLength counts one reserved byte. */
		extension = (ahs[0] << 8 | ahs[1]) - 1;
		if (extension > ahs_len - ahs_header_len)
			return "extended CDB does not fit in the additional header";
		memmove(ahs, ahs + ahs_header_len, extension);
	}

	if (cdb[0] == VARIABLE_LENGTH_CMD &&
	    scsi_varlen_cdb_length(cdb) > ISCSI_CDB_SIZE + extension)
		return "CDB is longer than the bytes supplied for it";
	return NULL;
}

const char *isert_pdu_check_data_out(const struct isert_pdu *pdu, const struct iscsi_data *req,
				     const struct isert_burst *burst)
{
	if (req->ttt != cpu_to_be32(ISCSI_RESERVED_TAG))
		return "Data-Out has a transfer tag, but iSER sends no R2T";
	if (be32_to_cpu(req->offset) != burst->received)
		return "Data-Out has the wrong offset";
	if (be32_to_cpu(req->datasn) != burst->data_sn)
		return "Data-Out has the wrong DataSN";
	if (pdu->data_len > burst->limit - burst->received)
		return "Data-Out runs past the command's length or FirstBurstLength";
	return NULL;
}

const char *isert_pdu_check_hello(const struct isert_hello *hello, u32 read_depth)
{
	if (hello->versions >> 4 < ISERT_HELLO_VERSION ||
	    (hello->versions & 0xf) > ISERT_HELLO_VERSION)
		return "Hello offers no iSER version that we speak";
	if (hello->read_depth && !read_depth)
		return "Hello offers RDMA Reads, but the connection allows none";
	return NULL;
}
