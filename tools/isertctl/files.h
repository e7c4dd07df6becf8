/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_FILES_H
#define ISERTCTL_FILES_H

#include <dirent.h>

#include "isertctl.h"

/* Paths are relative to the system's root, which is the working directory. */
#define PORTALS_DIR	"sys/kernel/isert/portals"
#define CONNECTIONS_DIR	"sys/kernel/isert/connections"
#define LUNS_DIR	"sys/kernel/isert/luns"
#define HISTORY_DIR	"sys/kernel/isert/history"
#define MEMORY_DIR	"sys/kernel/isert/memory"
#define MODULE_DIR	"sys/module/ib_isert"

/* Holds an iSCSI name, or any file's name. */
#define TEXT_SIZE	256

struct listing {
	const char *name;	/* set by listing_next() */
	struct dirent **entries;
	int count;
	int next;
};

void *must(void *allocated);
void make_printable(char *text);
bool abbreviates(const char *given, const char *word);
double monotonic_seconds(void);

__printf(1, 2) bool exists(const char *path, ...);
__printf(2, 3) bool read_text(char text[TEXT_SIZE], const char *path, ...);
__printf(1, 2) long long read_number(const char *path, ...);
__printf(3, 4) bool read_long_text(char *text, size_t size, const char *path, ...);
__printf(2, 3) bool write_number(long long number, const char *path, ...);
long long parse_number(const char *text);

__printf(1, 2) struct listing listing_open(const char *path, ...);
bool listing_next(struct listing *listing);
void listing_close(struct listing *listing);

/* A directory's entries in natural order, until the end of the block. It may be absent. */
#define DEFINE_LISTING(var, ...) \
	struct listing var __attribute__((__cleanup__(listing_close))) = listing_open(__VA_ARGS__)

const char *module_problem(void);
bool stock_module_loaded(void);

#endif /* ISERTCTL_FILES_H */
