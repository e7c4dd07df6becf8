// SPDX-License-Identifier: GPL-2.0
/*
 * Checks of received PDUs. LIO's helpers trust their transport, so a PDU passes
 * through here before they see it. Pure logic: also built and fuzzed in userspace.
 */
#include <linux/kernel.h>
#include <scsi/scsi_proto.h>

#include "pdu.h"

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
	if (received < declared)
		return "PDU declares more data than it carries";
	if (received > ALIGN(declared, ISCSI_PAD_LEN))
		return "PDU carries more data than it declares";
	return NULL;
}

/* LIO copies as much of a variable-length CDB as the CDB itself claims. */
static bool isert_pdu_holds_cdb(const struct isert_pdu *pdu, const struct iscsi_scsi_req *req)
{
	const struct iscsi_ecdb_ahdr *ahs = (const void *)(req + 1);
	const struct scsi_varlen_cdb_hdr *cdb = (const void *)req->cdb;
	u32 supplied = ISCSI_CDB_SIZE;

	if (cdb->opcode != VARIABLE_LENGTH_CMD)
		return true;
	/* AHSLength counts one reserved byte, and LIO checks it against the segment. */
	if (pdu->ahs_len)
		supplied += be16_to_cpu(ahs->ahslength) - 1;
	return sizeof(*cdb) - sizeof(cdb->service_action) + cdb->additional_cdb_length <= supplied;
}

/* Only what iscsit_setup_scsi_cmd() misses. Any AHS must follow @req in memory. */
const char *isert_pdu_check_command(const struct isert_pdu *pdu, const struct iscsi_scsi_req *req,
				    bool initial_r2t)
{
	if (req->itt == RESERVED_ITT)
		return "command has the reserved task tag";
	if (pdu->data_len && !(req->flags & ISCSI_FLAG_CMD_WRITE))
		return "immediate data on a command that is not a write";
	if (initial_r2t && !(req->flags & ISCSI_FLAG_CMD_FINAL))
		return "command announces unsolicited data although InitialR2T is Yes";
	if (!isert_pdu_holds_cdb(pdu, req))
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

bool isert_pdu_takes_cmd_sn(const struct iscsi_hdr *bhs)
{
	switch (bhs->opcode & (ISCSI_OP_IMMEDIATE | ISCSI_OPCODE_MASK)) {
	case ISCSI_OP_NOOP_OUT:
	case ISCSI_OP_SCSI_CMD:
	case ISCSI_OP_SCSI_TMFUNC:
	case ISCSI_OP_TEXT:
	case ISCSI_OP_LOGOUT:
		return true;
	default:
		return false;
	}
}

enum isert_order isert_pdu_order(u32 cmd_sn, u32 exp_cmd_sn, u32 max_cmd_sn)
{
	/* Modulo 2^32. A closed window has MaxCmdSN one below ExpCmdSN. */
	if (cmd_sn - exp_cmd_sn >= max_cmd_sn - exp_cmd_sn + 1)
		return ISERT_ORDER_OUTSIDE;
	return cmd_sn == exp_cmd_sn ? ISERT_ORDER_NEXT : ISERT_ORDER_EARLY;
}
