// SPDX-License-Identifier: GPL-2.0
/*
 * The text keys that LIO cannot be left to negotiate. It does not know the keys
 * that RFC 7145 added, adopts any TargetRecvDataSegmentLength, and agrees to
 * digests that nothing computes. So each Login Request is filtered on its way
 * there. Pure logic: also built and fuzzed in userspace.
 */
#include <linux/kernel.h>
#include <linux/string.h>

#include "wire/keys.h"
#include "wire/pdu.h"

/* Older kernels answer each unknown key, in up to 78 bytes, whatever room the response has. */
#define ISERT_MAX_RECORDS	80

static bool isert_text_add(struct isert_text *text, const char *prefix, const char *value)
{
	size_t prefix_len = strlen(prefix), value_size = strlen(value) + 1;

	if (prefix_len + value_size > text->size - text->len)
		return false;
	memcpy(text->data + text->len, prefix, prefix_len);
	memcpy(text->data + text->len + prefix_len, value, value_size);
	text->len += prefix_len + value_size;
	return true;
}

static bool isert_text_add_number(struct isert_text *text, const char *prefix, u32 value)
{
	char digits[sizeof("4294967295")];

	snprintf(digits, sizeof(digits), "%u", value);
	return isert_text_add(text, prefix, digits);
}

/* The value, if @record begins with @prefix. Inline, so that the prefix's length is a constant. */
static __always_inline const char *isert_value(const char *record, const char *prefix)
{
	size_t len = str_has_prefix(record, prefix);

	return len ? record + len : NULL;
}

static bool isert_parse_boolean(const char *value, enum isert_declared *result)
{
	if (!strcmp(value, "Yes"))
		*result = ISERT_DECLARED_YES;
	else if (!strcmp(value, "No"))
		*result = ISERT_DECLARED_NO;
	else
		return false;
	return true;
}

/* Both numerical keys of RFC 7145 take 0, for no limit, or at least 2. */
static bool isert_parse_limit(const char *value, u32 *result)
{
	return !kstrtou32(value, 0, result) && *result != 1;
}

/* Returns whether @record has one of RFC 7145's keys, and sets @fault if it is malformed. */
static bool isert_keys_take(struct isert_keys *keys, const char *record, const char **fault)
{
	const char *hello = isert_value(record, "iSERHelloRequired=");
	const char *tagged = isert_value(record, "TaggedBufferForSolicitedDataOnly=");
	const char *unexpected = isert_value(record, "MaxOutstandingUnexpectedPDUs=");
	const char *ahs = isert_value(record, "MaxAHSLength=");
	u32 unused;

	if (hello) {
		if (!isert_parse_boolean(hello, &keys->hello_required))
			*fault = "iSERHelloRequired is neither Yes nor No";
	} else if (tagged) {
		if (!isert_parse_boolean(tagged, &keys->solicited_only))
			*fault = "TaggedBufferForSolicitedDataOnly is neither Yes nor No";
	} else if (unexpected) {
		keys->owe_max_unexpected = true;
		if (!isert_parse_limit(unexpected, &keys->max_unexpected))
			*fault = "MaxOutstandingUnexpectedPDUs is out of range";
	} else if (ahs) {
		/* We send no AHS, so any limit is honoured. */
		keys->owe_max_ahs = true;
		if (!isert_parse_limit(ahs, &unused))
			*fault = "MaxAHSLength is out of range";
	} else {
		return false;
	}
	keys->knows_rfc7145 = true;
	return true;
}

/*
 * LIO reads these keys twice. It picks the portal group and the ACL by the last record
 * that begins like one, and sets up the session by the first that is exactly one. So each
 * may have one value only, no other key may begin like it, and SessionType is spelt right.
 */
static const char *isert_keys_check_identity(struct isert_keys *keys, const char **record)
{
	static const char *const names[ISERT_IDENTITY_KEYS] = {
		[ISERT_INITIATOR_NAME] = "InitiatorName",
		[ISERT_TARGET_NAME] = "TargetName",
		[ISERT_SESSION_TYPE] = "SessionType",
	};
	const char *value = NULL;
	int key;

	if (isert_value(*record, "SessionType="))
		*record = isert_value(*record, "SessionType=Discovery") ? "SessionType=Discovery" :
									  "SessionType=Normal";
	for (key = 0; key < ISERT_IDENTITY_KEYS; key++) {
		value = isert_value(*record, names[key]);
		if (value)
			break;
	}
	if (!value)
		return NULL;

	if (*value++ != '=')
		return "a key begins like InitiatorName, TargetName or SessionType, but is none";
	if (strlen(value) >= ISERT_NAME_LEN)
		return "InitiatorName or TargetName is longer than 223 bytes";
	if (keys->has_identity[key] && strcmp(keys->identity[key], value))
		return "InitiatorName, TargetName or SessionType is given two values";
	keys->has_identity[key] = true;
	memcpy(keys->identity[key], value, strlen(value) + 1);
	return NULL;
}

/* LIO takes "CHAP_R" anywhere for that key. Older kernels decode all of it into a digest's room. */
static const char *isert_keys_check_proof(const struct isert_keys *keys, const char *record)
{
	const char *proof = isert_value(record, "CHAP_R=");

	if (!proof)
		return strstr(record, "CHAP_R") ? "CHAP_R is part of another key or value" : NULL;
	if (strncasecmp(proof, "0b", 2) ||
	    strcspn(proof + 2, "=") <= DIV_ROUND_UP(keys->digest_len * 4, 3))
		return NULL;
	return "CHAP_R is longer than the digest";
}

static const char *isert_keys_filter_record(struct isert_keys *keys, const char *record,
					    u32 max_segment_len, struct isert_text *out)
{
	static const char segment_key[] = "TargetRecvDataSegmentLength=";
	const char *segment = isert_value(record, segment_key);
	const char *rdma = isert_value(record, "RDMAExtensions=");
	const char *burst = isert_value(record, "FirstBurstLength=");
	const char *fault = NULL;
	bool fits;
	u32 len;

	if (!strchr(record, '='))
		return "login text is not of the form key=value";
	if (isert_keys_take(keys, record, &fault))
		return fault;
	fault = isert_keys_check_identity(keys, &record) ?: isert_keys_check_proof(keys, record);
	if (fault)
		return fault;
	if (rdma)
		keys->declines_rdma = strcmp(rdma, "Yes");
	if (burst && !kstrtou32(burst, 0, &len))
		keys->first_burst_len = len;

	if (segment && !strcmp(segment, "Irrelevant")) {
		fits = isert_text_add(out, record, "");
	} else if (segment) {
		if (kstrtou32(segment, 0, &len) || len < ISERT_MIN_SEGMENT_LEN)
			return "TargetRecvDataSegmentLength is out of range";
		keys->segment_len = min(len, max_segment_len);
		fits = isert_text_add_number(out, segment_key, keys->segment_len);
	} else if (isert_value(record, "HeaderDigest=")) {
		fits = isert_text_add(out, "HeaderDigest=", "None");
	} else if (isert_value(record, "DataDigest=")) {
		fits = isert_text_add(out, "DataDigest=", "None");
	} else {
		fits = isert_text_add(out, record, "");
	}
	return fits ? NULL : "login text is too long";
}

/**
 * isert_keys_filter() - note the keys of a Login Request, and rewrite it for LIO
 * @keys: updated with what the request declares
 * @in: the request's text, followed by a NUL
 * @len: its length, without that NUL
 * @max_segment_len: the cap on TargetRecvDataSegmentLength
 * @out: receives the text that LIO is to see
 *
 * Return: NULL, or the fault in words.
 */
const char *isert_keys_filter(struct isert_keys *keys, const char *in, u32 len,
			      u32 max_segment_len, struct isert_text *out)
{
	const char *record, *fault = NULL;
	u32 count = 0;

	for (record = in; record < in + len && !fault; record += strlen(record) + 1) {
		if (!*record)
			continue;
		if (++count > ISERT_MAX_RECORDS)
			return "a request has more than 80 keys";
		fault = isert_keys_filter_record(keys, record, max_segment_len, out);
	}
	return fault;
}

/* For each Login Response. */
void isert_keys_note_answers(struct isert_keys *keys, const struct isert_text *answers)
{
	const char *record, *end = answers->data + answers->len;

	for (record = answers->data; record < end; record += strnlen(record, end - record) + 1) {
		const char *algorithm = isert_value(record, "CHAP_A=");

		/* MD5, SHA-1, and the two of 256 bits. */
		if (algorithm)
			keys->digest_len = *algorithm == '5' ? 16 : *algorithm == '6' ? 20 : 32;
	}
}

/*
 * Adds our own limits to a Login Response, but only those whose keys the
 * initiator has used: open-iscsi fails a login on a key that it does not know.
 */
bool isert_keys_declare(struct isert_keys *keys, u32 max_unexpected, struct isert_text *out)
{
	if (keys->owe_max_unexpected &&
	    !isert_text_add_number(out, "MaxOutstandingUnexpectedPDUs=", max_unexpected))
		return false;
	if (keys->owe_max_ahs && !isert_text_add_number(out, "MaxAHSLength=", ISERT_MAX_AHS_LEN))
		return false;
	keys->owe_max_unexpected = false;
	keys->owe_max_ahs = false;
	return true;
}

/* What a Text Request asks about, or NULL if it is not SendTargets. */
const char *isert_keys_send_targets(const char *text)
{
	return isert_value(text, "SendTargets=");
}

/* Copies a name that the peer chose, in a form that is safe in logs and sysfs. */
void isert_keys_copy_name(char name[ISERT_NAME_LEN], const char *from)
{
	int i;

	for (i = 0; i < ISERT_NAME_LEN - 1 && from[i]; i++)
		name[i] = from[i] >= ' ' && from[i] <= '~' ? from[i] : '?';
	name[i] = '\0';
}
