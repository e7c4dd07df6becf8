// SPDX-License-Identifier: GPL-2.0
/*
 * Leaves free memory in pieces of at most four pages until it is killed.
 *
 * It fills memory with pipe buffers, which compaction cannot move, and then
 * frees seven of each eight. The large blocks that were left go to the buffers
 * of a socket, which asks for eight pages at a time.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define PAGE_BYTES 4096
#define PIPE_PAGES 1024
#define SPARE_BYTES (6 * 1024 * 1024)
#define MAX_PIPES 400
#define SOCKET_BYTES (40 * 1024 * 1024)

static void open_pipe(int ends[2])
{
	if (pipe(ends) || fcntl(ends[1], F_SETPIPE_SZ, PIPE_PAGES * PAGE_BYTES) < 0)
		err(1, "pipe");
}

static void take_large_blocks(void)
{
	static char data[SOCKET_BYTES];
	int ends[2], size = sizeof(data);

	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) ||
	    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)) ||
	    write(ends[0], data, size) != size)
		err(1, "socket");
}

int main(void)
{
	static char pages[7 * PAGE_BYTES];
	int kept[2], freed[MAX_PIPES][2], pipes = 0;
	struct sysinfo memory;

	for (int i = 0; !sysinfo(&memory) && memory.freeram > SPARE_BYTES; i++) {
		if (i % PIPE_PAGES == 0)
			open_pipe(kept);
		if (i % (PIPE_PAGES / 7) == 0) {
			if (pipes == MAX_PIPES)
				errx(1, "too much memory");
			open_pipe(freed[pipes++]);
		}
		if (write(kept[1], pages, PAGE_BYTES) < 0 ||
		    write(freed[pipes - 1][1], pages, sizeof(pages)) < 0)
			err(1, "write");
	}
	while (pipes--) {
		close(freed[pipes][0]);
		close(freed[pipes][1]);
	}
	take_large_blocks();
	dprintf(STDOUT_FILENO, "fragmented\n");
	pause();
}
