// SPDX-License-Identifier: GPL-2.0
/* isertctl top: rates and latencies from two readings of the counters. */
#include <err.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lun.h"
#include "screen.h"
#include "table.h"

enum counter { COMMANDS, READ_BYTES, WRITE_BYTES, WAITS, COUNTERS };

struct reading {
	long long id;
	long long totals[COUNTERS];
};

/* Both arrays are in the order of their ids. */
struct sample {
	struct reading *connections;
	size_t connection_count;
	struct lun *luns;
	size_t lun_count;
	double time;
};

/* What a connection, or one of its LUNs, has done between two samples. */
struct row {
	long long connection;
	const struct lun *lun;
	double rates[COUNTERS];
	struct tally growth;
	long long oldest_us;
	/* In the column to sort by. */
	long long number;
	char text[TEXT_SIZE];
};

enum field {
	FIELD_ID,
	FIELD_RATES,
	FIELD_MEDIAN = FIELD_RATES + COUNTERS,
	FIELD_P99,
	FIELD_WAITING,
	FIELD_BACKEND,
	FIELD_FABRIC,
	FIELD_OLDEST,
	FIELD_FAILURES,
	FIELD_LUN,
	FIELD_BACKSTORE,
	FIELD_ACTIVE,
};

static const struct column columns[] = {
	{ "id", CELL_NUMBER, NULL },
	{ "commands_per_second", CELL_NUMBER, "IOPS" },
	{ "read_bytes_per_second", CELL_BYTES, "READ/s" },
	{ "write_bytes_per_second", CELL_BYTES, "WRITE/s" },
	{ "send_queue_waits_per_second", CELL_NUMBER, "WAIT/s" },
	{ "median_us", CELL_MICROSECONDS, "P50" },
	{ "p99_us", CELL_MICROSECONDS, "P99" },
	{ "waiting_us", CELL_MICROSECONDS, "WAITING" },
	{ "backend_us", CELL_MICROSECONDS, "BACKEND" },
	{ "fabric_us", CELL_MICROSECONDS, "FABRIC" },
	{ "oldest_us", CELL_MICROSECONDS, "OLDEST" },
	{ "failures", CELL_NUMBER, "FAIL" },
	{ "lun", CELL_NUMBER, NULL },
	{ "backstore", CELL_TEXT, NULL },
	/* The rest are the connection's files of these names. */
	{ "commands_active", CELL_NUMBER, "CMDS" },
	{ "window", CELL_NUMBER, "WIN" },
	{ "send_queue_used", CELL_NUMBER, "SQ" },
	{ "recv_buffers_used", CELL_NUMBER, "RQ" },
	{ "errors", CELL_NUMBER, "ERR" },
	{ "initiator_name", CELL_TEXT, "INITIATOR" },
	{}
};

static const struct view {
	const char *name;
	const char *noun;
	const char *narrow;
	const char *wide;
	/* For programs, so new ones go last. */
	const char *all;
} views[] = {
	{
		"connections", "connection",
		"id,iops,read/s,write/s,p50,p99,cmds,err,initiator",
		"id,iops,read/s,write/s,p50,p99,waiting,backend,fabric,wait/s,cmds,win,sq,rq,err,initiator",
		"id,iops,read/s,write/s,wait/s,cmds,win,sq,rq,err,initiator,p50,p99,waiting,backend,fabric,oldest,fail",
	}, {
		"luns", "LUN",
		"id,lun,iops,p50,p99,waiting,backend,fabric,oldest,backstore",
		"id,lun,iops,read/s,write/s,p50,p99,waiting,backend,fabric,cmds,oldest,fail,backstore,initiator",
		"id,lun,iops,read/s,write/s,p50,p99,waiting,backend,fabric,cmds,oldest,fail,backstore,initiator",
	},
}, *const by_lun = &views[1];

struct top {
	const struct options *options;
	const struct view *view;
	const struct column *sort;
	bool live;
};

/* For whatever begins with an id. */
static int by_id(const void *a, const void *b)
{
	long long first = *(const long long *)a, second = *(const long long *)b;

	return (first > second) - (first < second);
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
		.connections = must(calloc(ids.count + 1, sizeof(struct reading))),
		.time = monotonic_seconds(),
	};

	while (listing_next(&ids))
		sample.connection_count +=
			take_reading(&sample.connections[sample.connection_count], ids.name);
	sample.luns = luns_read(&sample.lun_count);
	return sample;
}

static void free_sample(struct sample *sample)
{
	free(sample->connections);
	free(sample->luns);
}

static void find_rates(struct row *row, const struct reading *reading, const struct sample *before,
		       double seconds)
{
	const struct reading *old = bsearch(reading, before->connections, before->connection_count,
					    sizeof(*old), by_id);

	row->connection = reading->id;
	for (int i = 0; i < COUNTERS; i++) {
		long long growth = reading->totals[i];

		/* A counter falls when the module is reloaded and the id is used again. */
		if (old && old->totals[i] <= growth)
			growth -= old->totals[i];
		row->rates[i] = growth / seconds;
	}
}

static void add_growth(struct row *row, const struct lun *lun, const struct sample *before)
{
	const struct lun *old = bsearch(lun, before->luns, before->lun_count, sizeof(*old), by_id);

	tally_add(&row->growth, &lun->tally, 1);
	if (old &&
	    tally_latency(&old->tally, TOTAL).count <= tally_latency(&lun->tally, TOTAL).count)
		tally_add(&row->growth, &old->tally, -1);
	if (row->oldest_us < lun->oldest_us)
		row->oldest_us = lun->oldest_us;
}

static void fill_connection_rows(struct row *rows, const struct sample *now,
				 const struct sample *before)
{
	for (size_t n = 0; n < now->connection_count; n++)
		find_rates(&rows[n], &now->connections[n], before, now->time - before->time);

	for (const struct lun *lun = now->luns; lun < now->luns + now->lun_count; lun++) {
		struct row *row = bsearch(&lun->connection, rows, now->connection_count,
					  sizeof(*row), by_id);

		if (row)
			add_growth(row, lun, before);
	}
}

static void fill_lun_rows(struct row *rows, const struct sample *now, const struct sample *before)
{
	double seconds = now->time - before->time;

	for (size_t n = 0; n < now->lun_count; n++) {
		struct row *row = &rows[n];

		row->lun = &now->luns[n];
		row->connection = row->lun->connection;
		add_growth(row, row->lun, before);
		row->rates[COMMANDS] = tally_latency(&row->growth, TOTAL).count / seconds;
		row->rates[READ_BYTES] = row->growth.read_bytes / seconds;
		row->rates[WRITE_BYTES] = row->growth.write_bytes / seconds;
	}
}

static long long cell_number(const struct row *row, const struct column *column)
{
	int field = column - columns;

	switch (field) {
	case FIELD_ID:
		return row->connection;
	case FIELD_RATES ... FIELD_RATES + COUNTERS - 1:
		return row->rates[field - FIELD_RATES] + 0.5;
	case FIELD_MEDIAN:
	case FIELD_P99:
		return histogram_percentile_us(tally_latency(&row->growth, TOTAL),
					       field == FIELD_MEDIAN ? 50 : 99);
	case FIELD_WAITING ... FIELD_FABRIC:
		return histogram_mean_us(tally_latency(&row->growth,
						       WAITING + field - FIELD_WAITING));
	case FIELD_OLDEST:
		return row->oldest_us;
	case FIELD_FAILURES:
		return tally_failures(&row->growth);
	case FIELD_LUN:
		return row->lun ? row->lun->number : -1;
	default:
		if (field == FIELD_ACTIVE && row->lun)
			return row->lun->active;
		return read_number(CONNECTIONS_DIR "/%lld/%s", row->connection, column->key);
	}
}

static const char *cell_text(const struct row *row, const struct column *column,
			     char text[TEXT_SIZE])
{
	if (column - columns == FIELD_BACKSTORE)
		return strcpy(text, row->lun ? row->lun->backstore : "");
	read_text(text, CONNECTIONS_DIR "/%lld/%s", row->connection, column->key);
	return text;
}

/* Names go up and figures down. */
static int by_sort_cell(const void *a, const void *b)
{
	const struct row *first = a, *second = b;

	return strverscmp(first->text, second->text) ?: by_id(&second->number, &first->number) ?:
	       by_id(a, b) ?: first->lun ? by_id(&first->lun->number, &second->lun->number) : 0;
}

static void sort_rows(struct row *rows, size_t count, const struct column *column)
{
	bool is_name = column == &columns[FIELD_ID] || column == &columns[FIELD_LUN];

	for (struct row *row = rows; row < rows + count; row++) {
		if (column_is_text(column))
			cell_text(row, column, row->text);
		else
			row->number = is_name ? -cell_number(row, column) :
						cell_number(row, column);
	}
	qsort(rows, count, sizeof(*rows), by_sort_cell);
}

static char *lay_out(const struct top *top, const struct row *rows, size_t count)
{
	const struct view *view = top->view;
	bool narrow = isatty(STDOUT_FILENO) && !top->options->json && screen_width() < WIDE;
	char text[TEXT_SIZE];
	struct table table;

	table_init(&table, view->name, top->options);
	/* In a narrow terminal it would drop columns. */
	scols_table_set_termforce(table.scols, SCOLS_TERMFORCE_NEVER);
	table_add_named_columns(&table, columns, top->options->columns ?: narrow ? view->narrow :
				top->live ? view->wide : view->all, view->name);
	if (!table.count)
		errx(STATUS_FAILED, "--output names no column");

	for (const struct row *row = rows; row < rows + count; row++) {
		for (size_t i = 0; i < table.count; i++) {
			if (column_is_text(table.columns[i]))
				table_add_text(&table, cell_text(row, table.columns[i], text));
			else
				table_add_number(&table, cell_number(row, table.columns[i]));
		}
	}
	return table_finish(&table);
}

static void print_summary(const struct top *top, const struct row *rows, size_t count, size_t shown)
{
	double sums[COUNTERS] = {};
	char read[16], written[16];

	for (size_t n = 0; n < count; n++)
		for (int i = 0; i < COUNTERS; i++)
			sums[i] += rows[n].rates[i];

	printf("%zu %s%s", count, top->view->noun, count == 1 ? "" : "s");
	if (shown < count)
		printf(" (%zu shown)", shown);
	printf(": %.0f IOPS, read %s/s, write %s/s\n", sums[COMMANDS],
	       format_bytes(read, sums[READ_BYTES]), format_bytes(written, sums[WRITE_BYTES]));
}

static void print_sample(const struct top *top, const struct sample *now,
			 const struct sample *before)
{
	size_t count = top->view == by_lun ? now->lun_count : now->connection_count;
	/* The summary, the headings, and the cursor's line. */
	size_t room = !top->live ? count : screen_rows() > 3 ? screen_rows() - 3U : 1;
	struct row *rows = must(calloc(count + 1, sizeof(*rows)));
	char *text;

	if (top->view == by_lun)
		fill_lun_rows(rows, now, before);
	else
		fill_connection_rows(rows, now, before);
	sort_rows(rows, count, top->sort);
	text = lay_out(top, rows, room < count ? room : count);

	if (top->live)
		screen_clear();
	if (!top->options->json && !top->options->no_headings)
		print_summary(top, rows, count, room);
	if (top->live)
		screen_print(text);
	else if (*text)
		puts(text);
	free(text);
	free(rows);
}

static const struct view *find_view(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(views); i++)
		if (abbreviates(name, views[i].name))
			return &views[i];
	errx(STATUS_FAILED, "top cannot show '%s': choose connections or luns", name);
}

enum status top_command(const struct options *options)
{
	unsigned long left = options->iterations ?: ULONG_MAX;
	struct top top = {
		.options = options,
		.view = find_view(options->operands[0] ?: ""),
		.live = !options->json && !options->iterations && isatty(STDOUT_FILENO),
	};
	struct sample before;

	top.sort = column_find(columns, options->sort ?: "iops", top.view->name);
	/* A wrong column is best said before the screen is taken over. */
	free(lay_out(&top, NULL, 0));

	before = take_sample();
	if (top.live) {
		screen_open();
		screen_clear();
		puts("Measuring. Press q to quit.");
	}
	while (left-- && !fflush(stdout) && screen_wait(options->delay)) {
		struct sample now = take_sample();

		print_sample(&top, &now, &before);
		free_sample(&before);
		before = now;
	}
	free_sample(&before);
	return STATUS_OK;
}
