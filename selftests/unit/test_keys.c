// SPDX-License-Identifier: GPL-2.0
#include "unit.h"

#include "wire/keys.h"

static struct isert_keys keys;
static char output[ISERT_LOGIN_TEXT_LEN];
static struct isert_text out;

/* In these tests "|" stands for the NUL that ends a record. */
static void swap(char *text, size_t len, char from, char to)
{
	while (len--)
		if (text[len] == from)
			text[len] = to;
}

static const char *written(void)
{
	swap(output, out.len, '\0', '|');
	output[out.len] = '\0';
	return output;
}

static const char *filter(const char *text)
{
	char *in = strdup(text);
	const char *fault;

	keys = (struct isert_keys){};
	out = (struct isert_text){ .data = output, .size = sizeof(output) };
	swap(in, strlen(text), '|', '\0');
	fault = isert_keys_filter(&keys, in, strlen(text), 65536, &out);
	free(in);
	return fault;
}

static void other_keys_pass_unchanged(void **state)
{
	assert_null(filter("SessionType=Normal||X-y=a=b|MaxAHSLengthy=1"));
	assert_string_equal(written(), "SessionType=Normal|X-y=a=b|MaxAHSLengthy=1|");
	assert_false(keys.knows_rfc7145);
}

static void the_segment_length_is_capped(void **state)
{
	assert_null(filter("TargetRecvDataSegmentLength=16777215|"));
	assert_string_equal(written(), "TargetRecvDataSegmentLength=65536|");
	assert_null(filter("TargetRecvDataSegmentLength=0x1801|"));
	assert_string_equal(written(), "TargetRecvDataSegmentLength=6145|");
	assert_int_equal(keys.segment_len, 6145);
}

static void digests_become_none(void **state)
{
	assert_null(filter("HeaderDigest=CRC32C,None|DataDigest=CRC32C|"));
	assert_string_equal(written(), "HeaderDigest=None|DataDigest=None|");
}

static void keys_of_rfc7145_are_taken_out_and_answered_once(void **state)
{
	assert_null(filter("iSERHelloRequired=Yes|MaxAHSLength=0|MaxOutstandingUnexpectedPDUs=5|"));
	assert_int_equal(out.len, 0);
	assert_int_equal(keys.hello_required, ISERT_DECLARED_YES);
	assert_int_equal(keys.solicited_only, ISERT_UNDECLARED);
	assert_int_equal(keys.max_unexpected, 5);
	assert_true(isert_keys_declare(&keys, 7, &out));
	assert_true(isert_keys_declare(&keys, 7, &out));
	assert_string_equal(written(), "MaxOutstandingUnexpectedPDUs=7|MaxAHSLength=256|");

	assert_null(filter("TaggedBufferForSolicitedDataOnly=No|"));
	assert_int_equal(keys.solicited_only, ISERT_DECLARED_NO);
	assert_true(keys.knows_rfc7145);
	assert_true(isert_keys_declare(&keys, 7, &out));
	assert_int_equal(out.len, 0);
}

static void a_bad_value_names_its_key(void **state)
{
	assert_fault(filter("A=1|nonsense|"), "key=value");
	assert_fault(filter("iSERHelloRequired=yes|"), "iSERHelloRequired");
	assert_fault(filter("TaggedBufferForSolicitedDataOnly=|"), "TaggedBuffer");
	assert_fault(filter("MaxOutstandingUnexpectedPDUs=1|"), "MaxOutstanding");
	assert_fault(filter("MaxAHSLength=-2|"), "MaxAHSLength");
	assert_fault(filter("TargetRecvDataSegmentLength=511|"), "TargetRecv");
	assert_fault(filter("TargetRecvDataSegmentLength=4294975488|"), "TargetRecv");
	assert_fault(filter("TargetRecvDataSegmentLength=8192k|"), "TargetRecv");
}

static void output_stops_at_its_size(void **state)
{
	static char text[ISERT_LOGIN_TEXT_LEN + 1];

	memset(text, '=', ISERT_LOGIN_TEXT_LEN - 1);
	assert_null(filter(text));
	keys.owe_max_ahs = true;
	assert_false(isert_keys_declare(&keys, 7, &out));
	text[ISERT_LOGIN_TEXT_LEN - 1] = '=';
	assert_fault(filter(text), "too long");
}

static void identity_keys_have_one_value_and_one_spelling(void **state)
{
	assert_null(filter("TargetName=a|TargetName=a|SessionType=DiscoveryX|"));
	assert_string_equal(written(), "TargetName=a|TargetName=a|SessionType=Discovery|");
	assert_null(filter("SessionType=discovery|"));
	assert_string_equal(written(), "SessionType=Normal|");
	assert_fault(filter("InitiatorName=|InitiatorName=b|"), "two values");
	assert_fault(filter("SessionType=Normal|SessionType=Discovery|"), "two values");
	assert_fault(filter("TargetNameX=a|"), "begins like");
}

static void names_become_printable_and_bounded(void **state)
{
	char name[2 * ISERT_NAME_LEN] = {}, copy[ISERT_NAME_LEN];

	assert_null(filter("InitiatorName=iqn.\033[2J\n\x7f\xc3\xa9 x|"));
	isert_keys_copy_name(copy, keys.identity[ISERT_INITIATOR_NAME]);
	assert_string_equal(copy, "iqn.?[2J???? x");
	memset(name, 'a', sizeof(name) - 1);
	isert_keys_copy_name(copy, name);
	assert_int_equal(strlen(copy), ISERT_NAME_LEN - 1);
}

static void only_send_targets_is_a_query(void **state)
{
	assert_string_equal(isert_keys_send_targets("SendTargets=All"), "All");
	assert_null(isert_keys_send_targets("SendTargets"));
}

static void a_proof_must_fit_the_digest(void **state)
{
	char answer[] = "CHAP_I=7\0CHAP_A=5", proof[64] = "CHAP_R=0b";
	struct isert_text answers = { .data = answer, .len = sizeof(answer) };

	assert_fault(filter("CHAP_R=0bAAAA"), "longer than the digest");
	assert_fault(filter("X=CHAP_R=0bAAAA"), "part of another");
	isert_keys_note_answers(&keys, &answers);
	memset(proof + strlen(proof), 'A', 22);
	strcat(proof, "==");
	assert_null(isert_keys_filter(&keys, proof, strlen(proof), 8192, &out));
	*strchr(proof + sizeof("CHAP_R="), '=') = 'A';
	assert_fault(isert_keys_filter(&keys, proof, strlen(proof), 8192, &out), "longer");
}

static void a_request_has_at_most_80_keys(void **state)
{
	char text[81 * 4 + 1] = "";
	int i;

	for (i = 0; i < 80; i++)
		strcat(text, "a=b|");
	assert_null(filter(text));
	assert_fault(filter(strcat(text, "a=b|")), "80 keys");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(other_keys_pass_unchanged),
		cmocka_unit_test(the_segment_length_is_capped),
		cmocka_unit_test(digests_become_none),
		cmocka_unit_test(keys_of_rfc7145_are_taken_out_and_answered_once),
		cmocka_unit_test(a_bad_value_names_its_key),
		cmocka_unit_test(output_stops_at_its_size),
		cmocka_unit_test(identity_keys_have_one_value_and_one_spelling),
		cmocka_unit_test(a_proof_must_fit_the_digest),
		cmocka_unit_test(a_request_has_at_most_80_keys),
		cmocka_unit_test(names_become_printable_and_bounded),
		cmocka_unit_test(only_send_targets_is_a_query),
	};

	return cmocka_run_group_tests(tests, seed_random, NULL);
}
