// SPDX-License-Identifier: GPL-2.0
/* Takes login text through the filter, and checks what LIO would be shown. */
#include <assert.h>
#include <linux/kernel.h>
#include <string.h>

#include "wire/keys.h"

#define MAX_SEGMENT_LEN 4096

static void check_record(const char *record)
{
	static const char key[] = "TargetRecvDataSegmentLength=";

	assert(strchr(record, '='));
	assert(strstr(record, "iSERHelloRequired=") != record);
	/* Read as LIO reads it. */
	if (strstr(record, key) == record)
		assert(strtoul(record + strlen(key), NULL, 0) <= MAX_SEGMENT_LEN);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	char *in = memcpy(calloc(size + 1, 1), data, size);
	/* Small, so that the fuzzer can fill it. */
	char output[200];
	struct isert_text out = { .data = output, .size = sizeof(output) };
	struct isert_keys keys = {};
	char name[ISERT_NAME_LEN];
	const char *c;

	if (!isert_keys_filter(&keys, in, size, MAX_SEGMENT_LEN, &out)) {
		isert_keys_declare(&keys, 7, &out);
		for (c = output; c < output + out.len; c += strlen(c) + 1)
			check_record(c);
	}
	assert(out.len <= out.size);
	isert_keys_copy_name(name, keys.identity[ISERT_INITIATOR_NAME]);
	for (c = name; *c; c++)
		assert(isprint((u8)*c));
	free(in);
	return 0;
}
