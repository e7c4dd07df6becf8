// SPDX-License-Identifier: GPL-2.0
/* What the module counts for each LUN of each session, and the arithmetic of its histograms. */
#include <stdlib.h>

#include "lun.h"

const char *const kind_names[KINDS] = { "read", "write", "other" };
const char *const stage_names[STAGES] = { "total", "waiting", "backend", "fabric" };

/* The file has the sum, and then the buckets up to the last that is not empty. */
static void histogram_read(struct histogram *histogram, const char *entry, int kind, int stage)
{
	char text[(BUCKETS + 1) * sizeof("18446744073709551615")], *rest;

	read_long_text(text, sizeof(text), LUNS_DIR "/%s/%s_%s", entry, kind_names[kind],
		       stage_names[stage]);
	histogram->sum_ns = strtoll(text, &rest, 10);
	for (int i = 0; i < BUCKETS && *rest; i++) {
		histogram->buckets[i] = strtoll(rest, &rest, 10);
		histogram->count += histogram->buckets[i];
	}
}

static void tally_read(struct tally *tally, const char *entry)
{
	for (int kind = 0; kind < KINDS; kind++) {
		struct histogram *stages = tally->latency[kind];

		histogram_read(&stages[TOTAL], entry, kind, TOTAL);
		for (int stage = TOTAL + 1; stage < STAGES && stages[TOTAL].count; stage++)
			histogram_read(&stages[stage], entry, kind, stage);
		tally->failures[kind] = read_number(LUNS_DIR "/%s/%s_failures", entry,
						    kind_names[kind]);
	}
	tally->read_bytes = read_number(LUNS_DIR "/%s/read_bytes", entry);
	tally->write_bytes = read_number(LUNS_DIR "/%s/write_bytes", entry);
	tally->aborts = read_number(LUNS_DIR "/%s/aborts", entry);
	tally->resets = read_number(LUNS_DIR "/%s/resets", entry);
}

/* Returns false if it has gone meanwhile. */
bool lun_read(struct lun *lun, const char *entry)
{
	*lun = (struct lun){
		.id = parse_number(entry),
		.number = read_number(LUNS_DIR "/%s/lun", entry),
		.active = read_number(LUNS_DIR "/%s/commands_active", entry),
	};
	if (lun->active) {
		lun->stalled = read_number(LUNS_DIR "/%s/commands_stalled", entry);
		lun->oldest_us = read_number(LUNS_DIR "/%s/oldest_us", entry);
	}
	read_text(lun->backstore, LUNS_DIR "/%s/backstore", entry);
	tally_read(&lun->tally, entry);
	lun->connection = read_number(LUNS_DIR "/%s/connection", entry);
	return lun->connection >= 0;
}

/* Returns them all in the order of their ids, in an array to be freed. */
struct lun *luns_read(size_t *count)
{
	DEFINE_LISTING(entries, LUNS_DIR);
	struct lun *luns = must(calloc(entries.count + 1, sizeof(*luns)));

	for (*count = 0; listing_next(&entries);)
		*count += lun_read(&luns[*count], entries.name);
	return luns;
}

static void histogram_add(struct histogram *to, const struct histogram *more, int sign)
{
	to->sum_ns += sign * more->sum_ns;
	to->count += sign * more->count;
	for (int i = 0; i < BUCKETS; i++)
		to->buckets[i] += sign * more->buckets[i];
}

/* A @sign of -1 subtracts. */
void tally_add(struct tally *to, const struct tally *more, int sign)
{
	for (int kind = 0; kind < KINDS; kind++) {
		for (int stage = 0; stage < STAGES; stage++)
			histogram_add(&to->latency[kind][stage], &more->latency[kind][stage], sign);
		to->failures[kind] += sign * more->failures[kind];
	}
	to->read_bytes += sign * more->read_bytes;
	to->write_bytes += sign * more->write_bytes;
	to->aborts += sign * more->aborts;
	to->resets += sign * more->resets;
}

/* Of all kinds of command together. */
struct histogram tally_latency(const struct tally *tally, enum stage stage)
{
	struct histogram all = {};

	for (int kind = 0; kind < KINDS; kind++)
		histogram_add(&all, &tally->latency[kind][stage], 1);
	return all;
}

long long tally_failures(const struct tally *tally)
{
	return tally->failures[READS] + tally->failures[WRITES] + tally->failures[OTHERS];
}

/* These two return -1 for no command. */
long long histogram_mean_us(struct histogram histogram)
{
	return histogram.count > 0 ? histogram.sum_ns / 1e3 / histogram.count + 0.5 : -1;
}

/* Takes a bucket's times to be spread evenly. */
long long histogram_percentile_us(struct histogram histogram, int percent)
{
	double rank = histogram.count * (percent / 100.0);

	for (int i = 0; i < BUCKETS && histogram.count > 0; i++) {
		double start = i ? bucket_end_ns(i - 1) : 0, within = histogram.buckets[i];

		if (within > 0 && rank <= within)
			return (start + (bucket_end_ns(i) - start) * rank / within) / 1e3 + 0.5;
		rank -= within;
	}
	return -1;
}
