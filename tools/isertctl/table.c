// SPDX-License-Identifier: GPL-2.0
/* Tables for people and JSON for programs. Cells are added left to right, row after row. */
#include <ctype.h>
#include <err.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "files.h"
#include "table.h"

void table_init(struct table *table, const char *name, const struct options *options)
{
	*table = (struct table){ .scols = must(scols_new_table()), .options = options };
	scols_table_set_name(table->scols, name);
	scols_table_enable_json(table->scols, options->json);
	scols_table_enable_noheadings(table->scols, options->no_headings);
}

void table_add_column(struct table *table, const struct column *column)
{
	static const struct {
		int flags;
		int json;
	} styles[] = {
		[CELL_TEXT] = { 0, SCOLS_JSON_STRING },
		[CELL_NAME] = { SCOLS_FL_WRAP, SCOLS_JSON_STRING },
		[CELL_NUMBER] = { SCOLS_FL_RIGHT, SCOLS_JSON_NUMBER },
		[CELL_BYTES] = { SCOLS_FL_RIGHT, SCOLS_JSON_NUMBER },
		[CELL_FLAG] = { 0, SCOLS_JSON_BOOLEAN },
		[CELL_MICROSECONDS] = { SCOLS_FL_RIGHT, SCOLS_JSON_NUMBER },
		[CELL_DATE] = { 0, SCOLS_JSON_NUMBER },
	};
	bool json = table->options->json;
	struct libscols_column *added;
	char name[TEXT_SIZE];

	if (table->count == MAX_COLUMNS)
		errx(STATUS_FAILED, "more than %d columns", MAX_COLUMNS);
	table->columns[table->count++] = column;

	snprintf(name, sizeof(name), "%s", json ? column->key : column->heading ?: column->key);
	for (char *c = name; *c && !json && !column->heading; c++)
		*c = toupper(*c);
	added = must(scols_table_new_column(table->scols, name, 0,
					    json ? 0 : styles[column->type].flags));
	scols_column_set_json_type(added, styles[column->type].json);
}

/* @columns ends in an empty one. @of names their rows, for the message if there is none. */
const struct column *column_find(const struct column *columns, const char *name, const char *of)
{
	const struct column *column;

	for (column = columns; column->key; column++)
		if (!strcasecmp(name, column->key) || !strcasecmp(name, column->heading ?: ""))
			return column;

	warnx("%s have no column '%s'; they have:", of, name);
	for (column = columns; column->key; column++)
		fprintf(stderr, "  %s\n", column->key);
	exit(STATUS_FAILED);
}

void table_add_named_columns(struct table *table, const struct column *columns, const char *names,
			     const char *of)
{
	char *copy = strdupa(names);

	for (char *name = strtok(copy, ", "); name; name = strtok(NULL, ", "))
		table_add_column(table, column_find(columns, name, of));
}

/* An empty cell is null in JSON. */
void table_add_text(struct table *table, const char *text)
{
	char *copy = must(strdup(*text || table->options->json ? text : "-"));

	if (!table->filled)
		table->row = must(scols_table_new_line(table->scols, NULL));
	make_printable(copy);
	scols_line_refer_data(table->row, table->filled, copy);
	table->filled = (table->filled + 1) % table->count;
}

/* In at most five characters, with powers of 1024. */
const char *format_bytes(char text[16], double bytes)
{
	const char *unit = "BKMGTPE";

	for (; bytes >= 1023.5 && unit[1]; unit++)
		bytes /= 1024;
	snprintf(text, 16, "%.*f%c", *unit != 'B' && bytes < 99.95, bytes, *unit);
	return text;
}

/* In at most five characters. */
const char *format_microseconds(char text[16], double us)
{
	static const struct {
		const char *name;
		double in_next;
	} units[] = {
		{ "us", 1000 }, { "ms", 1000 }, { "s", 60 }, { "m", 60 }, { "h", 24 }, { "d", 0 }
	};
	size_t unit = 0;

	for (; units[unit].in_next && us >= units[unit].in_next - 0.5; unit++)
		us /= units[unit].in_next;
	snprintf(text, 16, "%.*f%s", unit && us < 9.95, us, units[unit].name);
	return text;
}

static const char *format_date(char text[32], time_t time)
{
	struct tm local;

	return localtime_r(&time, &local) && strftime(text, 32, "%FT%T", &local) ? text : "";
}

/* A negative number is an unknown one. */
void table_add_number(struct table *table, long long number)
{
	enum cell_type type = table->columns[table->filled]->type;
	const struct options *options = table->options;
	bool raw = options->json || options->bytes;
	char text[32];

	snprintf(text, sizeof(text), "%lld", number);
	if (number < 0)
		table_add_text(table, "");
	else if (type == CELL_FLAG && !options->json)
		table_add_text(table, number ? "yes" : "no");
	else if (type == CELL_BYTES && !raw)
		table_add_text(table, format_bytes(text, number));
	else if (type == CELL_MICROSECONDS && !raw)
		table_add_text(table, format_microseconds(text, number));
	else if (type == CELL_DATE && !raw)
		table_add_text(table, format_date(text, number));
	else
		table_add_text(table, text);
}

/* Frees the table and returns its text, which has no final newline and may be empty. */
char *table_finish(struct table *table)
{
	char *text = NULL;
	size_t len;

	if (scols_print_table_to_string(table->scols, &text))
		errx(STATUS_FAILED, "cannot lay out the table");
	scols_unref_table(table->scols);

	len = strlen(must(text));
	while (len && text[len - 1] == '\n')
		text[--len] = '\0';
	return text;
}
