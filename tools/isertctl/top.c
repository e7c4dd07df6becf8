// SPDX-License-Identifier: GPL-2.0
/* isertctl top: rates from two readings of each connection's counters, busiest first. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "files.h"
#include "screen.h"
#include "table.h"

enum counter { COMMANDS, READ_BYTES, WRITE_BYTES, WAITS, COUNTERS };

struct reading {
	long long id;
	long long totals[COUNTERS];
	double rates[COUNTERS];
};

struct sample {
	struct reading *readings;	/* in the order of their ids */
	size_t count;
	double time;
};

static const struct column columns[] = {
	{ "id", CELL_NUMBER, NULL },
	{ "commands_per_second", CELL_NUMBER, "IOPS" },
	{ "read_bytes_per_second", CELL_BYTES, "READ/s" },
	{ "write_bytes_per_second", CELL_BYTES, "WRITE/s" },
	{ "send_queue_waits_per_second", CELL_NUMBER, "WAIT/s" },
	/* The rest are the files of these names. */
	{ "commands_active", CELL_NUMBER, "CMDS" },
	{ "window", CELL_NUMBER, "WIN" },
	{ "send_queue_used", CELL_NUMBER, "SQ" },
	{ "recv_buffers_used", CELL_NUMBER, "RQ" },
	{ "errors", CELL_NUMBER, "ERR" },
	{ "initiator_name", CELL_TEXT, "INITIATOR" },
};

static int by_id(const void *a, const void *b)
{
	const struct reading *first = a, *second = b;

	return (first->id > second->id) - (first->id < second->id);
}

static int busiest_first(const void *a, const void *b)
{
	double first = ((const struct reading *)a)->rates[COMMANDS];
	double second = ((const struct reading *)b)->rates[COMMANDS];

	return (first < second) - (first > second) ?: by_id(a, b);
}

static bool take_reading(struct reading *reading, const char *id)
{
	static const char *const files[COUNTERS] = {
		[COMMANDS] = "commands",
		[READ_BYTES] = "read_bytes",
		[WRITE_BYTES] = "write_bytes",
		[WAITS] = "send_queue_waits",
	};

	reading->id = parse_number(id);
	for (int i = 0; i < COUNTERS; i++) {
		reading->totals[i] = read_number(CONNECTIONS_DIR "/%s/%s", id, files[i]);
		if (reading->totals[i] < 0)
			return false;
	}
	return true;
}

static struct sample take_sample(void)
{
	DEFINE_LISTING(ids, CONNECTIONS_DIR);
	struct sample sample = {
		.readings = must(calloc(ids.count + 1, sizeof(struct reading))),
		.time = monotonic_seconds(),
	};

	while (listing_next(&ids))
		sample.count += take_reading(&sample.readings[sample.count], ids.name);
	return sample;
}

static void find_rates(struct reading *reading, const struct sample *before, double seconds)
{
	const struct reading *old = bsearch(reading, before->readings, before->count,
					    sizeof(*old), by_id);

	for (int i = 0; i < COUNTERS; i++) {
		long long growth = reading->totals[i];

		/* A counter falls when the module is reloaded and the id is used again. */
		if (old && old->totals[i] <= growth)
			growth -= old->totals[i];
		reading->rates[i] = growth / seconds;
	}
}

static void add_row(struct table *table, const struct reading *reading)
{
	char text[TEXT_SIZE];

	table_add_number(table, reading->id);
	for (int i = 0; i < COUNTERS; i++)
		table_add_number(table, reading->rates[i] + 0.5);
	for (size_t i = 1 + COUNTERS; i < ARRAY_SIZE(columns); i++) {
		read_text(text, CONNECTIONS_DIR "/%lld/%s", reading->id, columns[i].key);
		if (columns[i].type == CELL_TEXT)
			table_add_text(table, text);
		else
			table_add_number(table, parse_number(text));
	}
}

static void print_summary(const struct sample *sample, size_t rows)
{
	double sums[COUNTERS] = {};
	char read[16], written[16];

	for (size_t n = 0; n < sample->count; n++)
		for (int i = 0; i < COUNTERS; i++)
			sums[i] += sample->readings[n].rates[i];

	printf("%zu connection%s", sample->count, sample->count == 1 ? "" : "s");
	if (rows < sample->count)
		printf(" (%zu shown)", rows);
	printf(": %.0f IOPS, read %s/s, write %s/s\n", sums[COMMANDS],
	       format_bytes(read, sums[READ_BYTES]), format_bytes(written, sums[WRITE_BYTES]));
}

static void print_sample(struct sample *sample, const struct options *options, bool live)
{
	/* The summary, the headings, and the cursor's line. */
	size_t rows = !live ? sample->count : screen_rows() > 3 ? screen_rows() - 3U : 1;
	struct table table;
	char *text;

	table_init(&table, "connections", options);
	/* In a narrow terminal it would drop columns. */
	scols_table_set_termforce(table.scols, SCOLS_TERMFORCE_NEVER);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&table, &columns[i]);

	qsort(sample->readings, sample->count, sizeof(struct reading), busiest_first);
	for (size_t n = 0; n < sample->count && n < rows; n++)
		add_row(&table, &sample->readings[n]);
	qsort(sample->readings, sample->count, sizeof(struct reading), by_id);

	if (live)
		screen_clear();
	if (!options->json && !options->no_headings)
		print_summary(sample, rows);
	text = table_finish(&table);
	if (live)
		screen_print(text);
	else if (*text)
		puts(text);
	free(text);
}

enum status top_command(const struct options *options)
{
	bool live = !options->json && !options->iterations && isatty(STDOUT_FILENO);
	unsigned long left = options->iterations ?: ULONG_MAX;
	struct sample before = take_sample();

	if (live) {
		screen_open();
		screen_clear();
		puts("Measuring. Press q to quit.");
	}
	while (left-- && !fflush(stdout) && screen_wait(options->delay)) {
		struct sample now = take_sample();

		for (size_t n = 0; n < now.count; n++)
			find_rates(&now.readings[n], &before, now.time - before.time);
		print_sample(&now, options, live);
		free(before.readings);
		before = now;
	}
	free(before.readings);
	return STATUS_OK;
}
