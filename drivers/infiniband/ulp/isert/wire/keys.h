/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_KEYS_H
#define ISERT_KEYS_H

#include <linux/types.h>

/* The most text in a login PDU, and the default of every segment length. */
#define ISERT_LOGIN_TEXT_LEN	8192
#define ISERT_MIN_SEGMENT_LEN	512
#define ISERT_NAME_LEN		224

enum isert_declared {
	ISERT_UNDECLARED,
	ISERT_DECLARED_NO,
	ISERT_DECLARED_YES,
};

/* The keys that say who logs in, and to what. */
enum isert_identity_key {
	ISERT_INITIATOR_NAME,
	ISERT_TARGET_NAME,
	ISERT_SESSION_TYPE,
	ISERT_IDENTITY_KEYS,
};

/* What the initiator has said so far in its Login Requests. */
struct isert_keys {
	enum isert_declared hello_required;
	enum isert_declared solicited_only;	/* TaggedBufferForSolicitedDataOnly */
	u32 max_unexpected;			/* 0 for no limit */
	u32 segment_len;			/* TargetRecvDataSegmentLength, capped; or 0 */
	u32 first_burst_len;			/* or 0 */
	u32 digest_len;				/* of the CHAP algorithm that LIO has chosen */
	bool declines_rdma;			/* RDMAExtensions is anything but Yes */
	bool knows_rfc7145;			/* it declared a key that RFC 7145 added */
	bool said_hello;			/* after the login; the receive context's */
	bool owe_max_unexpected;
	bool owe_max_ahs;
	bool has_identity[ISERT_IDENTITY_KEYS];
	char identity[ISERT_IDENTITY_KEYS][ISERT_NAME_LEN];	/* as sent */
};

/* NUL-terminated key=value records. */
struct isert_text {
	char *data;
	u32 len;
	u32 size;
};

/*
 * By RFC 7145 a Write STag's address is that of the whole buffer, unless a key says otherwise.
 * Linux and libiscsi give that of the first solicited byte, and use nothing of that RFC's.
 */
static inline bool isert_keys_address_in_doubt(const struct isert_keys *keys)
{
	return keys->solicited_only == ISERT_UNDECLARED &&
	       (keys->knows_rfc7145 || keys->said_hello);
}

const char *isert_keys_filter(struct isert_keys *keys, const char *in, u32 len,
			      u32 max_segment_len, struct isert_text *out);
void isert_keys_note_answers(struct isert_keys *keys, const struct isert_text *answers);
bool isert_keys_declare(struct isert_keys *keys, u32 max_unexpected, struct isert_text *out);
const char *isert_keys_send_targets(const char *text);
void isert_keys_copy_name(char name[ISERT_NAME_LEN], const char *from);

#endif /* ISERT_KEYS_H */
