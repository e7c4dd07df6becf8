// SPDX-License-Identifier: GPL-2.0
/* isertctl list: a row for each directory of the module's, and a column for each file. */
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"
#include "table.h"

/* A terminal with room for two iSCSI names on a line. */
#define WIDE	132

static const struct column portal_columns[] = {
	{ "address", CELL_TEXT, "PORTAL" },
	{ "state", CELL_TEXT, NULL },
	{ "pending_logins", CELL_NUMBER, "PENDING" },
	{ "reason", CELL_NAME, NULL },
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
	{}
};

static const struct subject {
	const char *name;
	const char *dir;
	const struct column *columns;
	const char *usual;
	const char *usual_if_wide;
} subjects[] = {
	{ "portals", PORTALS_DIR, portal_columns, "address,state,pending_logins,reason", "" },
	{ "connections", CONNECTIONS_DIR, connection_columns,
	  "id,state,peer_address,device,initiator_name", "target_name" },
}, *const portals = &subjects[0], *const connections = &subjects[1];

static const struct column *find_column(const struct subject *subject, const char *name)
{
	const struct column *column;

	for (column = subject->columns; column->key; column++)
		if (!strcasecmp(name, column->key) || !strcasecmp(name, column->heading ?: ""))
			return column;

	warnx("%s have no column '%s'; they have:", subject->name, name);
	for (column = subject->columns; column->key; column++)
		fprintf(stderr, "  %s\n", column->key);
	exit(STATUS_FAILED);
}

static void add_named_columns(struct table *table, const struct subject *subject, const char *names)
{
	char *copy = strdupa(names);

	for (char *name = strtok(copy, ", "); name; name = strtok(NULL, ", "))
		table_add_column(table, find_column(subject, name));
}

static void add_columns(struct table *table, const struct subject *subject)
{
	const char *names = table->options->columns ?: table->options->json ? "all" : "+";

	if (!strcasecmp(names, "all")) {
		for (const struct column *column = subject->columns; column->key; column++)
			table_add_column(table, column);
		return;
	}
	if (*names == '+') {
		add_named_columns(table, subject, subject->usual);
		if (!isatty(STDOUT_FILENO) || scols_table_get_termwidth(table->scols) >= WIDE)
			add_named_columns(table, subject, subject->usual_if_wide);
	}
	add_named_columns(table, subject, names + (*names == '+'));
	if (!table->count)
		errx(STATUS_FAILED, "--output names no column");
}

static void add_row(struct table *table, const char *dir, const char *entry)
{
	char values[MAX_COLUMNS][TEXT_SIZE];

	for (size_t i = 0; i < table->count; i++) {
		if (!strcmp(table->columns[i]->key, "id"))
			snprintf(values[i], TEXT_SIZE, "%s", entry);
		else
			read_text(values[i], "%s/%s/%s", dir, entry, table->columns[i]->key);
	}
	/* It ended while we read. */
	if (!exists("%s/%s/state", dir, entry))
		return;

	for (size_t i = 0; i < table->count; i++) {
		if (table->columns[i]->type == CELL_TEXT || table->columns[i]->type == CELL_NAME)
			table_add_text(table, values[i]);
		else
			table_add_number(table, parse_number(values[i]));
	}
}

static char *describe(const struct subject *subject, const struct options *options)
{
	DEFINE_LISTING(entries, "%s", subject->dir);
	struct table table;

	table_init(&table, subject->name, options);
	add_columns(&table, subject);
	while (listing_next(&entries))
		add_row(&table, subject->dir, entries.name);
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
	if (!options->subject) {
		if (options->columns)
			list_one(connections, options);
		else
			list_both(options);
		return STATUS_OK;
	}

	for (size_t i = 0; i < ARRAY_SIZE(subjects); i++) {
		if (!strncasecmp(options->subject, subjects[i].name, strlen(options->subject))) {
			list_one(&subjects[i], options);
			return STATUS_OK;
		}
	}
	errx(STATUS_FAILED, "cannot list '%s': choose portals or connections", options->subject);
}
