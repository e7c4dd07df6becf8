// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "wire/pdu.h"

static struct isert_hdr control(u8 opcode, u32 ahs_len, u32 data_len)
{
	struct isert_hdr hdr = { .iser.flags = ISCSI_CTRL };

	hdr.bhs.opcode = opcode;
	hdr.bhs.hlength = ahs_len / 4;
	hton24(hdr.bhs.dlength, data_len);
	return hdr;
}

static const char *parse(struct isert_hdr hdr, u32 received)
{
	struct isert_pdu pdu;

	return isert_pdu_parse(&pdu, &hdr, received, 8192);
}

static void headers_have_their_wire_sizes(void **state)
{
	assert_int_equal(ISERT_HDR_LEN, 76);
	assert_int_equal(sizeof(struct isert_hello), 28);
}

static void lengths_must_agree(void **state)
{
	assert_null(parse(control(ISCSI_OP_SCSI_CMD, 0, 8192), 76 + 8192));
	assert_null(parse(control(ISCSI_OP_SCSI_CMD, 256, 8192), 76 + 256 + 8192));
	assert_null(parse(control(ISCSI_OP_TEXT, 0, 5), 81));
	assert_null(parse(control(ISCSI_OP_TEXT, 0, 5), 84));
	assert_fault(parse(control(ISCSI_OP_TEXT, 0, 5), 80), "declares more");
	assert_null(parse(control(ISCSI_OP_TEXT, 0, 5), 128));
	assert_fault(parse(control(ISCSI_OP_TEXT, 0, 0), 75), "iSCSI header");
	assert_fault(parse(control(ISCSI_OP_TEXT, 0, 0), 27), "iSER header");
	assert_fault(parse(control(ISCSI_OP_TEXT, 0, 8193), 76 + 8193), "negotiated");
	assert_fault(parse(control(ISCSI_OP_TEXT, 4, 0), 80), "takes none");
	assert_fault(parse(control(ISCSI_OP_SCSI_CMD, 260, 0), 76 + 260), "MaxAHSLength");
}

static void only_control_and_hello_are_known(void **state)
{
	struct isert_hdr hdr = control(ISCSI_OP_NOOP_OUT, 0, 0);
	u32 flags;

	for (flags = 0; flags < 256; flags++) {
		hdr.iser.flags = flags;
		assert_int_equal(!parse(hdr, 76), flags >> 4 == 1);
		assert_int_equal(!parse(hdr, 28), flags >> 4 == 2);
	}
}

static void accepted_lengths_lie_within_the_bytes_received(void **state)
{
	u32 i, accepted = 0;

	for (i = 0; i < ROUNDS; i++) {
		u32 ahs_len = random_in(0, 1) * random_in(0, 80) * 4, data_len = random_in(0, 1100);
		struct isert_hdr hdr = control(random_in(0, 2), ahs_len, data_len);
		u32 received = 76 + ahs_len + data_len + random_in(0, 12) - 6;
		struct isert_pdu pdu;

		if (isert_pdu_parse(&pdu, &hdr, received, 1024))
			continue;
		assert_int_equal(pdu.ahs_len, ahs_len);
		assert_int_equal(pdu.data_len, data_len);
		assert_in_range(pdu.data_len, 0, 1024);
		assert_in_range(received - 76 - ahs_len - data_len, 0, 6);
		accepted++;
	}
	assert_in_range(accepted, ROUNDS / 20, ROUNDS / 2);
}

#define F ISCSI_FLAG_CMD_FINAL
#define R ISCSI_FLAG_CMD_READ
#define W ISCSI_FLAG_CMD_WRITE

static const char *command(u8 flags, u32 expected_len, u32 data_len)
{
	struct iscsi_scsi_req req = { .flags = flags, .data_length = cpu_to_be32(expected_len) };
	struct isert_pdu pdu = { .data_len = data_len };

	return isert_pdu_check_command(&pdu, &req, 1024);
}

static void command_flags_and_lengths_must_agree(void **state)
{
	assert_null(command(F, 0, 0));
	assert_null(command(F | R | W, 0, 0));
	assert_null(command(F | R, 512, 0));
	assert_null(command(F | W, 2048, 1024));
	assert_null(command(W, 2048, 512));
	assert_fault(command(F, 512, 0), "either");
	assert_fault(command(F | R | W, 512, 0), "either");
	assert_fault(command(F | R, 512, 512), "not a write");
	assert_fault(command(F | W, 511, 512), "longer than the command");
	assert_fault(command(F | W, 2048, 1025), "FirstBurstLength");
	assert_fault(command(R, 512, 0), "no data left");
	assert_fault(command(W, 512, 512), "no data left");
}

static void a_command_needs_a_tag_and_a_place_in_the_window(void **state)
{
	struct iscsi_scsi_req untagged = { .flags = F, .itt = RESERVED_ITT };
	struct iscsi_scsi_req immediate = { .flags = F, .opcode = ISCSI_OP_IMMEDIATE };
	struct isert_pdu pdu = {};

	assert_fault(isert_pdu_check_command(&pdu, &untagged, 0), "reserved");
	assert_fault(isert_pdu_check_command(&pdu, &immediate, 0), "immediate delivery");
}

static void a_long_cdb_must_be_supplied_whole(void **state)
{
	u32 claimed, extra;

	for (claimed = 0; claimed < 256; claimed++) {
		for (extra = 0; extra <= 252; extra++) {
			u8 cdb[16 + ISERT_MAX_AHS_LEN] = {
				VARIABLE_LENGTH_CMD, [7] = claimed,
				[17] = extra + 1, ISCSI_AHSTYPE_CDB, 0, 0xab,
			};
			u32 ahs_len = extra ? ALIGN(extra + 4, 4) : 0;
			const char *fault = isert_pdu_join_cdb(cdb, ahs_len);

			assert_int_equal(!fault, 8 + claimed <= 16 + extra);
			assert_int_equal(cdb[16], extra ? 0xab : 0);
		}
	}
}

static void the_additional_header_must_be_one_extended_cdb(void **state)
{
	u8 cdb[24] = { [17] = 6, ISCSI_AHSTYPE_CDB };

	assert_fault(isert_pdu_join_cdb(cdb, 8), "does not fit");
	cdb[17] = 0;
	assert_fault(isert_pdu_join_cdb(cdb, 8), "does not fit");
	cdb[18] = ISCSI_AHSTYPE_RLENGTH;
	assert_fault(isert_pdu_join_cdb(cdb, 8), "not an extended CDB");
}

static void data_out_must_continue_its_burst(void **state)
{
	const struct isert_burst burst = { .received = 1000, .limit = 1500, .data_sn = 2 };
	const struct iscsi_data good = {
		.ttt = ~0U, .offset = cpu_to_be32(1000), .datasn = cpu_to_be32(2),
	};
	struct isert_pdu pdu = { .data_len = 500 };
	struct iscsi_data req = good;

	assert_null(isert_pdu_check_data_out(&pdu, &req, &burst));
	req.ttt = 0;
	assert_fault(isert_pdu_check_data_out(&pdu, &req, &burst), "transfer tag");
	req = good;
	req.offset = cpu_to_be32(999);
	assert_fault(isert_pdu_check_data_out(&pdu, &req, &burst), "offset");
	req = good;
	req.datasn = 0;
	assert_fault(isert_pdu_check_data_out(&pdu, &req, &burst), "DataSN");
	pdu.data_len++;
	assert_fault(isert_pdu_check_data_out(&pdu, &good, &burst), "runs past");
}

static void hello_needs_a_common_version_and_read_depth(void **state)
{
	struct isert_hello hello = { .versions = 0xaa, .read_depth = cpu_to_be16(4) };

	assert_null(isert_pdu_check_hello(&hello, 1));
	assert_fault(isert_pdu_check_hello(&hello, 0), "RDMA Reads");
	hello.versions = 0xf1;
	assert_null(isert_pdu_check_hello(&hello, 1));
	hello.versions = 0x91;
	assert_fault(isert_pdu_check_hello(&hello, 1), "version");
	hello.versions = 0xfb;
	assert_fault(isert_pdu_check_hello(&hello, 1), "version");
}

static void five_requests_take_a_cmd_sn_unless_immediate(void **state)
{
	u32 opcode;

	for (opcode = 0; opcode < 128; opcode++) {
		struct iscsi_hdr bhs = { .opcode = opcode };

		assert_int_equal(isert_pdu_takes_cmd_sn(&bhs),
				 opcode < 7 && opcode != 3 && opcode != 5);
	}
}

static void the_window_holds_across_wrap_around(void **state)
{
	u32 i;

	for (i = 0; i < ROUNDS; i++) {
		u32 exp = random_in(0, 1200) - 600, width = random_in(0, 512);
		int distance = random_in(0, 1200) - 600;
		enum isert_order order = distance ? ISERT_ORDER_EARLY : ISERT_ORDER_NEXT;

		if (distance < 0 || distance >= (int)width)
			order = ISERT_ORDER_OUTSIDE;
		assert_int_equal(isert_pdu_order(exp + distance, exp, exp + width - 1), order);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(headers_have_their_wire_sizes),
		cmocka_unit_test(lengths_must_agree),
		cmocka_unit_test(only_control_and_hello_are_known),
		cmocka_unit_test(accepted_lengths_lie_within_the_bytes_received),
		cmocka_unit_test(command_flags_and_lengths_must_agree),
		cmocka_unit_test(a_command_needs_a_tag_and_a_place_in_the_window),
		cmocka_unit_test(the_additional_header_must_be_one_extended_cdb),
		cmocka_unit_test(a_long_cdb_must_be_supplied_whole),
		cmocka_unit_test(data_out_must_continue_its_burst),
		cmocka_unit_test(hello_needs_a_common_version_and_read_depth),
		cmocka_unit_test(five_requests_take_a_cmd_sn_unless_immediate),
		cmocka_unit_test(the_window_holds_across_wrap_around),
	};

	return cmocka_run_group_tests(tests, seed_random, NULL);
}
