// SPDX-License-Identifier: GPL-2.0
/* isertctl list: a row for each directory of the module's, and a column for each file. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lun.h"
#include "table.h"

static const struct column portal_columns[] = {
	{ "address", CELL_TEXT, "PORTAL" },
	{ "state", CELL_TEXT, NULL },
	{ "pending_logins", CELL_NUMBER, "PENDING" },
	{ "reason", CELL_NAME, NULL },
	{ "devices", CELL_NAME, NULL },
	{ "namespace", CELL_NUMBER, NULL },
	{ "logins", CELL_NUMBER, NULL },
	{ "refusals", CELL_NUMBER, NULL },
	{ "disconnects", CELL_NUMBER, NULL },
	{}
};

static const struct column connection_columns[] = {
	{ "id", CELL_NUMBER, NULL },
	{ "state", CELL_TEXT, NULL },
	{ "portal", CELL_TEXT, NULL },
	{ "local_address", CELL_TEXT, "LOCAL" },
	{ "peer_address", CELL_TEXT, "PEER" },
	{ "device", CELL_TEXT, NULL },
	{ "port", CELL_NUMBER, NULL },
	{ "completion_vector", CELL_NUMBER, NULL },
	{ "initiator_name", CELL_NAME, "INITIATOR" },
	{ "target_name", CELL_NAME, "TARGET" },
	{ "isid", CELL_TEXT, NULL },
	{ "session_type", CELL_TEXT, NULL },
	{ "remote_invalidation", CELL_FLAG, NULL },
	{ "read_depth", CELL_NUMBER, NULL },
	{ "queue_depth", CELL_NUMBER, NULL },
	{ "window", CELL_NUMBER, NULL },
	{ "recv_segment_length", CELL_BYTES, NULL },
	{ "send_segment_length", CELL_BYTES, NULL },
	{ "first_burst_length", CELL_BYTES, NULL },
	{ "immediate_data", CELL_FLAG, NULL },
	{ "initial_r2t", CELL_FLAG, NULL },
	{ "protection", CELL_FLAG, NULL },
	{ "send_queue_size", CELL_NUMBER, NULL },
	{ "send_queue_used", CELL_NUMBER, NULL },
	{ "send_queue_peak", CELL_NUMBER, NULL },
	{ "send_queue_waits", CELL_NUMBER, NULL },
	{ "recv_queue_size", CELL_NUMBER, NULL },
	{ "recv_buffers", CELL_NUMBER, NULL },
	{ "recv_buffers_used", CELL_NUMBER, NULL },
	{ "recv_buffers_peak", CELL_NUMBER, NULL },
	{ "commands_active", CELL_NUMBER, NULL },
	{ "commands_peak", CELL_NUMBER, NULL },
	{ "tag_waits", CELL_NUMBER, NULL },
	{ "luns", CELL_NUMBER, NULL },
	{ "memory_bytes", CELL_BYTES, "MEMORY" },
	{ "cached_bytes", CELL_BYTES, "CACHED" },
	{ "commands", CELL_NUMBER, NULL },
	{ "read_bytes", CELL_BYTES, "READ" },
	{ "write_bytes", CELL_BYTES, "WRITTEN" },
	{ "errors", CELL_NUMBER, NULL },
	{ "disconnect", CELL_NUMBER, NULL },
	{}
};

static const struct column lun_columns[] = {
	{ "connection", CELL_NUMBER, "ID" },
	{ "lun", CELL_NUMBER, NULL },
	{ "backstore", CELL_NAME, NULL },
	{ "initiator_name", CELL_NAME, "INITIATOR" },
	{ "target_name", CELL_NAME, "TARGET" },
	{ "commands_active", CELL_NUMBER, "CMDS" },
	{ "commands_stalled", CELL_NUMBER, "STALLED" },
	{ "oldest_us", CELL_MICROSECONDS, "OLDEST" },
	{ "commands", CELL_NUMBER, NULL },
	{ "read_bytes", CELL_BYTES, "READ" },
	{ "write_bytes", CELL_BYTES, "WRITTEN" },
	{ "median_us", CELL_MICROSECONDS, "P50" },
	{ "p99_us", CELL_MICROSECONDS, "P99" },
	{ "waiting_us", CELL_MICROSECONDS, "WAITING" },
	{ "backend_us", CELL_MICROSECONDS, "BACKEND" },
	{ "fabric_us", CELL_MICROSECONDS, "FABRIC" },
	{ "read_failures", CELL_NUMBER, NULL },
	{ "write_failures", CELL_NUMBER, NULL },
	{ "other_failures", CELL_NUMBER, NULL },
	{ "aborts", CELL_NUMBER, NULL },
	{ "resets", CELL_NUMBER, NULL },
	{}
};

static const struct column history_columns[] = {
	{ "id", CELL_NUMBER, NULL },
	{ "end_time", CELL_DATE, "ENDED" },
	{ "duration_us", CELL_MICROSECONDS, "LASTED" },
	{ "state", CELL_TEXT, NULL },
	{ "cause", CELL_TEXT, NULL },
	{ "reason", CELL_NAME, NULL },
	{ "portal", CELL_TEXT, NULL },
	{ "peer_address", CELL_TEXT, "PEER" },
	{ "initiator_name", CELL_NAME, "INITIATOR" },
	{ "target_name", CELL_NAME, "TARGET" },
	{ "isid", CELL_TEXT, NULL },
	{ "commands", CELL_NUMBER, NULL },
	{ "read_bytes", CELL_BYTES, "READ" },
	{ "write_bytes", CELL_BYTES, "WRITTEN" },
	{ "errors", CELL_NUMBER, NULL },
	{}
};

static const struct column memory_columns[] = {
	{ "limit_bytes", CELL_BYTES, "LIMIT" },
	{ "used_bytes", CELL_BYTES, "USED" },
	{ "peak_bytes", CELL_BYTES, "PEAK" },
	{ "reserved_bytes", CELL_BYTES, "RESERVED" },
	{ "waiting", CELL_NUMBER, NULL },
	{ "waits", CELL_NUMBER, NULL },
	{}
};

/* A directory that makes a row. */
struct row {
	char dir[2 * TEXT_SIZE];
	const char *entry;
	struct lun lun;			/* read when a column first needs it */
};

static void read_file(struct row *row, const char *key, char value[TEXT_SIZE])
{
	if (!strcmp(key, "id"))
		snprintf(value, TEXT_SIZE, "%s", row->entry);
	else
		read_text(value, "%s/%s", row->dir, key);
}

static void read_portal(struct row *row, const char *key, char value[TEXT_SIZE])
{
	long long sum = 0;

	if (read_text(value, "%s/%s", row->dir, key))
		return;

	/* It has a file for each cause. */
	DEFINE_LISTING(files, "%s", row->dir);

	while (listing_next(&files))
		if (abbreviates(key, files.name))
			snprintf(value, TEXT_SIZE, "%lld",
				 sum += read_number("%s/%s", row->dir, files.name));
}

static long long lun_figure(const struct tally *tally, const char *key)
{
	for (int stage = WAITING; stage < STAGES; stage++)
		if (abbreviates(stage_names[stage], key))
			return histogram_mean_us(tally_latency(tally, stage));
	if (!strcmp(key, "commands"))
		return tally_latency(tally, TOTAL).count;
	return histogram_percentile_us(tally_latency(tally, TOTAL),
				       strcmp(key, "p99_us") ? 50 : 99);
}

static void read_lun(struct row *row, const char *key, char value[TEXT_SIZE])
{
	if (strstr(key, "_name")) {
		read_text(value, CONNECTIONS_DIR "/%lld/%s", read_number("%s/connection", row->dir),
			  key);
	} else if (!read_text(value, "%s/%s", row->dir, key)) {
		if (!row->lun.id)
			lun_read(&row->lun, row->entry);
		snprintf(value, TEXT_SIZE, "%lld", lun_figure(&row->lun.tally, key));
	}
}

static const struct subject {
	const char *name;
	const char *dir;		/* of the rows' directories; NULL for MEMORY_DIR alone */
	void (*read)(struct row *row, const char *key, char value[TEXT_SIZE]);
	const struct column *columns;
	const char *usual;
	const char *usual_if_wide;
} subjects[] = {
	{ "portals", PORTALS_DIR, read_portal, portal_columns,
	  "address,state,pending_logins,reason", "" },
	{ "connections", CONNECTIONS_DIR, read_file, connection_columns,
	  "id,state,peer_address,device,initiator_name", "target_name" },
	{ "luns", LUNS_DIR, read_lun, lun_columns,
	  "connection,lun,backstore,cmds,oldest,p50,p99,initiator", "target" },
	{ "history", HISTORY_DIR, read_file, history_columns,
	  "ended,lasted,cause,initiator", "peer,commands,read,written,reason" },
	{ "memory", NULL, read_file, memory_columns, "limit,used,peak,reserved,waiting,waits", "" },
}, *const portals = &subjects[0], *const connections = &subjects[1];

static void add_columns(struct table *table, const struct subject *subject)
{
	const char *names = table->options->columns ?: table->options->json ? "all" : "+";
	const struct column *columns = subject->columns;

	if (!strcasecmp(names, "all")) {
		for (const struct column *column = columns; column->key; column++)
			table_add_column(table, column);
		return;
	}
	if (*names == '+') {
		table_add_named_columns(table, columns, subject->usual, subject->name);
		if (!isatty(STDOUT_FILENO) || scols_table_get_termwidth(table->scols) >= WIDE)
			table_add_named_columns(table, columns, subject->usual_if_wide,
						subject->name);
	}
	table_add_named_columns(table, columns, names + (*names == '+'), subject->name);
	if (!table->count)
		errx(STATUS_FAILED, "--output names no column");
}

static void add_row(struct table *table, const struct subject *subject, const char *dir,
		    const char *entry)
{
	char values[MAX_COLUMNS][TEXT_SIZE];
	struct row row = { .entry = entry };

	snprintf(row.dir, sizeof(row.dir), "%s/%s", dir, entry);
	for (size_t i = 0; i < table->count; i++)
		subject->read(&row, table->columns[i]->key, values[i]);
	/* It ended while we read. A directory outlasts its files, and this column is always one. */
	if (!exists("%s/%s", row.dir, subject->columns[1].key))
		return;

	for (size_t i = 0; i < table->count; i++) {
		if (column_is_text(table->columns[i]))
			table_add_text(table, values[i]);
		else
			table_add_number(table, parse_number(values[i]));
	}
}

static void add_rows(struct table *table, const struct subject *subject)
{
	DEFINE_LISTING(entries, "%s", subject->dir);

	while (listing_next(&entries))
		add_row(table, subject, subject->dir, entries.name);
}

static char *describe(const struct subject *subject, const struct options *options)
{
	struct table table;

	table_init(&table, subject->name, options);
	add_columns(&table, subject);
	if (subject->dir)
		add_rows(&table, subject);
	else
		add_row(&table, subject, MEMORY_DIR, ".");
	return table_finish(&table);
}

static void list_one(const struct subject *subject, const struct options *options)
{
	char *text = describe(subject, options);

	if (*text)
		puts(text);
	free(text);
}

static void list_both(const struct options *options)
{
	char *first = describe(portals, options), *second = describe(connections, options);

	if (options->json) {
		/* libsmartcols makes an object of each table. Join their members. */
		*strrchr(first, ']') = '\0';
		printf("%s],%s\n", first, strchr(second, '{') + 1);
	} else {
		printf("%s\n\n%s\n", *first ? first : "No portal has iSER enabled.",
		       *second ? second : "No connections.");
	}
	free(first);
	free(second);
}

enum status list_command(const struct options *options)
{
	const char *subject = options->operands[0];

	if (!subject) {
		if (options->columns)
			list_one(connections, options);
		else
			list_both(options);
		return STATUS_OK;
	}

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		if (abbreviates(subject, subjects[i].name)) {
			list_one(&subjects[i], options);
			return STATUS_OK;
		}
	}
	errx(STATUS_FAILED,
	     "cannot list '%s': choose portals, connections, luns, history or memory", subject);
}
