/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_PDU_H
#define ISERT_PDU_H

#include <linux/types.h>
#include <scsi/iscsi_proto.h>
#include <scsi/iser.h>

/* The default of MaxAHSLength, which holds the longest CDB. */
#define ISERT_MAX_AHS_LEN	256

#define ISERT_OPCODE_MASK	0xf0
#define ISERT_HELLO_VERSION	10
#define ISERT_HELLO_REJECT	0x01

/* Hello and HelloReply (RFC 7145, 9.3 and 9.4). */
struct isert_hello {
	u8 flags;
	u8 versions;
	__be16 read_depth;
	u8 reserved[24];
};

/* How every Send begins. Hello and HelloReply end before @bhs. */
struct isert_hdr {
	union {
		struct iser_ctrl iser;
		struct isert_hello hello;
	};
	struct iscsi_hdr bhs;
};

#define ISERT_HDR_LEN		((u32)sizeof(struct isert_hdr))

/* What isert_pdu_parse() found. The lengths lie within the bytes received. */
struct isert_pdu {
	bool hello;
	u8 opcode;
	u16 ahs_len;
	u32 data_len;
};

/* Where a CmdSN lies in the command window. */
enum isert_order {
	ISERT_ORDER_NEXT,
	ISERT_ORDER_EARLY,
	ISERT_ORDER_OUTSIDE,
};

/* How far the unsolicited data of a write has come. */
struct isert_burst {
	u32 received;
	u32 limit;
	u32 data_sn;
};

/* The checks return NULL for good input, and else the fault in words. */
const char *isert_pdu_parse(struct isert_pdu *pdu, const struct isert_hdr *hdr, u32 received,
			    u32 max_data_len);
const char *isert_pdu_check_command(const struct isert_pdu *pdu, const struct iscsi_scsi_req *req,
				    u32 max_immediate_len);
const char *isert_pdu_join_cdb(u8 *cdb, u32 ahs_len);
const char *isert_pdu_check_data_out(const struct isert_pdu *pdu, const struct iscsi_data *req,
				     const struct isert_burst *burst);
const char *isert_pdu_check_hello(const struct isert_hello *hello, u32 read_depth);

static inline bool isert_pdu_takes_cmd_sn(const struct iscsi_hdr *bhs)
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

static inline enum isert_order isert_pdu_order(u32 cmd_sn, u32 exp_cmd_sn, u32 max_cmd_sn)
{
	/* Modulo 2^32. A closed window has MaxCmdSN one below ExpCmdSN. */
	if (cmd_sn - exp_cmd_sn >= max_cmd_sn - exp_cmd_sn + 1)
		return ISERT_ORDER_OUTSIDE;
	return cmd_sn == exp_cmd_sn ? ISERT_ORDER_NEXT : ISERT_ORDER_EARLY;
}

#endif /* ISERT_PDU_H */
