// SPDX-License-Identifier: GPL-2.0
/* Sysfs and configfs, where any file may vanish at any moment. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "files.h"

void *must(void *allocated)
{
	if (!allocated)
		errx(STATUS_FAILED, "out of memory");
	return allocated;
}

/* For all that is printed: names are chosen by initiators. */
void make_printable(char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~')
			*text = '?';
}

bool abbreviates(const char *given, const char *word)
{
	return !strncasecmp(given, word, strlen(given));
}

double monotonic_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec + now.tv_nsec / 1e9;
}

bool exists(const char *path, ...)
{
	char name[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);
	return !access(name, F_OK);
}

static bool read_line(char *text, size_t size, const char *path, va_list args)
{
	char name[PATH_MAX];
	ssize_t len = -1;
	int fd;

	vsnprintf(name, sizeof(name), path, args);
	fd = open(name, O_RDONLY);
	if (fd >= 0) {
		len = read(fd, text, size - 1);
		close(fd);
	} else if (errno == EACCES) {
		err(STATUS_FAILED, "/%s", name);
	}

	if (len > 0 && text[len - 1] == '\n')
		len--;
	text[len > 0 ? len : 0] = '\0';
	return len >= 0;
}

/* Leaves @text empty, and returns false, if there is no such file. */
bool read_text(char text[TEXT_SIZE], const char *path, ...)
{
	va_list args;
	bool found;

	va_start(args, path);
	found = read_line(text, TEXT_SIZE, path, args);
	va_end(args);
	return found;
}

bool read_long_text(char *text, size_t size, const char *path, ...)
{
	va_list args;
	bool found;

	va_start(args, path);
	found = read_line(text, size, path, args);
	va_end(args);
	return found;
}

/* Sets errno if it fails. */
bool write_number(long long number, const char *path, ...)
{
	char name[PATH_MAX];
	va_list args;
	bool written;
	int fd;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);

	fd = open(name, O_WRONLY | O_TRUNC);
	if (fd < 0)
		return false;
	written = dprintf(fd, "%lld\n", number) > 0;
	close(fd);
	return written;
}

/* Returns -1 unless @text is a decimal number. */
long long parse_number(const char *text)
{
	if (!*text || text[strspn(text, "0123456789")])
		return -1;
	return strtoll(text, NULL, 10);
}

/* Returns -1 if there is no such file, or no number in it. */
long long read_number(const char *path, ...)
{
	char text[TEXT_SIZE];
	va_list args;

	va_start(args, path);
	read_line(text, sizeof(text), path, args);
	va_end(args);
	return parse_number(text);
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

struct listing listing_open(const char *path, ...)
{
	struct listing listing = {};
	char name[PATH_MAX];
	va_list args;

	va_start(args, path);
	vsnprintf(name, sizeof(name), path, args);
	va_end(args);

	listing.count = scandir(name, &listing.entries, is_visible, versionsort);
	if (listing.count >= 0)
		return listing;
	if (errno != ENOENT && errno != ENOTDIR)
		err(STATUS_FAILED, "/%s", name);
	return (struct listing){};
}

bool listing_next(struct listing *listing)
{
	if (listing->next >= listing->count)
		return false;
	listing->name = listing->entries[listing->next++]->d_name;
	return true;
}

void listing_close(struct listing *listing)
{
	for (int i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
}

bool stock_module_loaded(void)
{
	return exists(MODULE_DIR) && !exists(PORTALS_DIR);
}

/* Returns why there is nothing to show, or NULL. */
const char *module_problem(void)
{
	if (stock_module_loaded())
		return "the kernel's own ib_isert is loaded, not isert-ng";
	return exists(PORTALS_DIR) ? NULL : "ib_isert is not loaded";
}
