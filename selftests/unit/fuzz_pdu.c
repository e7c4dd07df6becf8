// SPDX-License-Identifier: GPL-2.0
/* Takes a message through the PDU checks. ASan sees any read past the bytes received. */
#include <assert.h>
#include <linux/kernel.h>
#include <string.h>

#include "wire/pdu.h"

#define SEGMENT_LEN 512

static void check_command(const struct isert_pdu *pdu, const struct isert_hdr *hdr)
{
	const struct iscsi_scsi_req *req = (const void *)&hdr->bhs;
	size_t len = ISCSI_CDB_SIZE + pdu->ahs_len;
	u8 *cdb = memcpy(malloc(len), req->cdb, len);

	if (!isert_pdu_check_command(pdu, req, SEGMENT_LEN))
		assert(pdu->data_len <= be32_to_cpu(req->data_length));
	if (!isert_pdu_join_cdb(cdb, pdu->ahs_len) && cdb[0] == VARIABLE_LENGTH_CMD)
		assert(scsi_varlen_cdb_length(cdb) <= len);
	free(cdb);
}

static void check_data_out(const struct isert_pdu *pdu, const struct isert_hdr *hdr)
{
	const struct isert_burst burst = { .received = 100, .limit = 300, .data_sn = 1 };
	const struct iscsi_data *req = (const void *)&hdr->bhs;

	if (!isert_pdu_check_data_out(pdu, req, &burst))
		assert((u64)be32_to_cpu(req->offset) + pdu->data_len <= burst.limit);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	const struct isert_hdr *hdr = (const void *)data;
	struct isert_pdu pdu;

	if (isert_pdu_parse(&pdu, hdr, size, SEGMENT_LEN))
		return 0;
	if (pdu.hello) {
		isert_pdu_check_hello(&hdr->hello, 1);
		return 0;
	}

	assert(ISERT_HDR_LEN + pdu.ahs_len + pdu.data_len <= size);
	assert(pdu.data_len <= SEGMENT_LEN && pdu.ahs_len <= ISERT_MAX_AHS_LEN);
	if (pdu.opcode == ISCSI_OP_SCSI_CMD)
		check_command(&pdu, hdr);
	else if (pdu.opcode == ISCSI_OP_SCSI_DATA_OUT)
		check_data_out(&pdu, hdr);
	return 0;
}
