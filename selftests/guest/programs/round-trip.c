// SPDX-License-Identifier: GPL-2.0
/*
 * round-trip [-r] [-b BACKING] DISK SIZE...
 *
 * Writes new data to DISK in one direct request of each SIZE, end to end, and
 * reads it back from DISK and from BACKING. With -r it repeats, and prints a
 * line each time, until its standard input ends. fio could do the same, but
 * takes a second to start under emulation.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/types.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

static char *written, *found;
static size_t total;

static void fill(void)
{
	__u64 word;

	if (getrandom(&word, sizeof(word), 0) < 0)
		err(1, "getrandom");
	for (size_t i = 0; i < total / sizeof(word); i++) {
		word = word * 6364136223846793005 + 1;
		((__u64 *)written)[i] = word;
	}
}

static void check(int fd, const char *name, size_t offset, size_t size)
{
	if (pread(fd, found + offset, size, offset) != (ssize_t)size)
		err(1, "%s: reading %zu bytes at %zu", name, size, offset);
	if (memcmp(found + offset, written + offset, size))
		errx(1, "%s: wrong data in %zu bytes at %zu", name, size, offset);
}

static void round_trip(int fd, const char *name, char **sizes)
{
	size_t offset = 0;

	fill();
	for (char **size = sizes; *size; offset += atol(*size++))
		if (pwrite(fd, written + offset, atol(*size), offset) != atol(*size))
			err(1, "%s: writing %s bytes at %zu", name, *size, offset);
	offset = 0;
	for (char **size = sizes; *size; offset += atol(*size++))
		check(fd, name, offset, atol(*size));
}

static int must_open(const char *name, int flags)
{
	int fd = open(name, flags);

	if (fd < 0)
		err(1, "%s", name);
	return fd;
}

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	const char *backing = NULL;
	int repeat = 0, option, fd;

	while ((option = getopt(argc, argv, "rb:")) != -1) {
		if (option == 'r')
			repeat = 1;
		else if (option == 'b')
			backing = optarg;
		else
			return 2;
	}
	argv += optind;
	if (argc - optind < 2)
		errx(2, "usage: round-trip [-r] [-b BACKING] DISK SIZE...");

	for (char **size = argv + 1; *size; size++)
		total += atol(*size);
	written = valloc(total);
	found = valloc(total);
	fd = must_open(argv[0], O_RDWR | O_DIRECT);
	do {
		round_trip(fd, argv[0], argv + 1);
		dprintf(STDOUT_FILENO, "verified\n");
	} while (repeat && !poll(&input, 1, 0));

	if (backing) {
		fd = must_open(backing, O_RDONLY);
		/* LIO writes to a block device behind the back of its page cache. */
		posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED);
		check(fd, backing, 0, total);
	}
	return 0;
}
