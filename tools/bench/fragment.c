// SPDX-License-Identifier: GPL-2.0
/*
 * Takes nearly all free memory, gives back three pages in every four, and
 * holds the rest until it is killed. They are locked, so that compaction
 * leaves them in place if vm.compact_unevictable_allowed is 0.
 */
#include <err.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE		4096L
#define SPARED_PAGES	3072

int main(void)
{
	long size = (sysconf(_SC_AVPHYS_PAGES) - SPARED_PAGES) / 4 * 4 * PAGE;
	char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED || madvise(memory, size, MADV_NOHUGEPAGE) || mlock(memory, size))
		err(1, "taking %ld bytes", size);
	for (long offset = 0; offset < size; offset += 4 * PAGE)
		if (madvise(memory + offset, 3 * PAGE, MADV_DONTNEED_LOCKED))
			err(1, "giving pages back");
	puts("fragmented");
	fflush(stdout);
	return pause();
}
