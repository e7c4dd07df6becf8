/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_LUN_H
#define ISERTCTL_LUN_H

#include "files.h"

enum kind { READS, WRITES, OTHERS, KINDS };
enum stage { TOTAL, WAITING, BACKEND, FABRIC, STAGES };

extern const char *const kind_names[KINDS], *const stage_names[STAGES];

/* Each bucket but the last ends at bucket_end_ns(). */
#define BUCKETS	27

struct histogram {
	long long sum_ns;
	long long count;
	long long buckets[BUCKETS];
};

/* All that only grows. */
struct tally {
	struct histogram latency[KINDS][STAGES];
	long long failures[KINDS];
	long long read_bytes;
	long long write_bytes;
	long long aborts;
	long long resets;
};

/* One session's use of one LUN: a directory in LUNS_DIR. */
struct lun {
	long long id;
	long long connection;
	long long number;
	char backstore[TEXT_SIZE];
	long long active;
	long long stalled;
	long long oldest_us;
	struct tally tally;
};

static inline double bucket_end_ns(int bucket)
{
	return 1024LL << bucket;
}

bool lun_read(struct lun *lun, const char *entry);
struct lun *luns_read(size_t *count);
void tally_add(struct tally *to, const struct tally *more, int sign);
struct histogram tally_latency(const struct tally *tally, enum stage stage);
long long tally_failures(const struct tally *tally);
long long histogram_mean_us(struct histogram histogram);
long long histogram_percentile_us(struct histogram histogram, int percent);

#endif /* ISERTCTL_LUN_H */
