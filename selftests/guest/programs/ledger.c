// SPDX-License-Identifier: GPL-2.0
/*
 * ledger FILE FIRST_SLOT
 *
 * Writes numbered blocks round a ring of slots, and prints a line as each is acknowledged. A slot
 * is checked before it is written again, and all are when standard input ends. So no acknowledged
 * write can be lost unseen.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define SLOTS	128
#define SIZE	16384
#define WORDS	(SIZE / sizeof(long))
#define REST_MS	200

static long *block, first_slot;
static int fd;

static off_t place(long number)
{
	return (first_slot + number % SLOTS) * SIZE;
}

static long word(long number, size_t index)
{
	return (long)getpid() << 40 | number << 12 | index;
}

static void check(long number)
{
	if (number < 0)
		return;
	if (pread(fd, block, SIZE, place(number)) != SIZE)
		err(1, "reading write %ld", number);
	for (size_t i = 0; i < WORDS; i++)
		if (block[i] != word(number, i))
			errx(1, "write %ld is lost", number);
}

int main(int argc, char **argv)
{
	struct pollfd input = { .fd = STDIN_FILENO, .events = POLLIN };
	long number;

	if (argc != 3)
		errx(2, "usage: ledger FILE FIRST_SLOT");
	fd = open(argv[1], O_RDWR | O_DIRECT | O_DSYNC);
	if (fd < 0)
		err(1, "%s", argv[1]);
	first_slot = atol(argv[2]);
	block = valloc(SIZE);

	for (number = 0; !poll(&input, 1, REST_MS); number++) {
		check(number - SLOTS);
		for (size_t i = 0; i < WORDS; i++)
			block[i] = word(number, i);
		if (pwrite(fd, block, SIZE, place(number)) != SIZE)
			err(1, "write %ld", number);
		dprintf(STDOUT_FILENO, "written\n");
	}
	for (long last = number - SLOTS; last < number; last++)
		check(last);
	return 0;
}
