/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_TABLE_H
#define ISERTCTL_TABLE_H

#include <libsmartcols/libsmartcols.h>

#include "isertctl.h"

enum cell_type {
	CELL_TEXT,
	CELL_NAME,	/* text that is wrapped where the terminal is too narrow */
	CELL_NUMBER,
	CELL_BYTES,
	CELL_FLAG,
	CELL_MICROSECONDS,
	CELL_DATE,	/* in seconds since 1970 */
};

struct column {
	const char *key;	/* in JSON */
	enum cell_type type;
	const char *heading;	/* if not the key in capitals */
};

#define MAX_COLUMNS	64

/* A terminal with room for two iSCSI names on a line. */
#define WIDE		132

struct table {
	struct libscols_table *scols;
	struct libscols_line *row;
	const struct options *options;
	const struct column *columns[MAX_COLUMNS];
	size_t count;
	size_t filled;	/* cells of the last row */
};

void table_init(struct table *table, const char *name, const struct options *options);
void table_add_column(struct table *table, const struct column *column);
const struct column *column_find(const struct column *columns, const char *name, const char *of);
void table_add_named_columns(struct table *table, const struct column *columns, const char *names,
			     const char *of);
void table_add_text(struct table *table, const char *text);
void table_add_number(struct table *table, long long number);
char *table_finish(struct table *table);

static inline bool column_is_text(const struct column *column)
{
	return column->type == CELL_TEXT || column->type == CELL_NAME;
}

const char *format_bytes(char text[16], double bytes);
const char *format_microseconds(char text[16], double us);

#endif /* ISERTCTL_TABLE_H */
