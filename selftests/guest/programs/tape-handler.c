// SPDX-License-Identifier: GPL-2.0
/*
 * A TCMU backend that answers each command as a tape drive answers the read of
 * a short record: some data, and CHECK CONDITION with the ILI bit. No backend
 * in the kernel can be made to return both.
 *
 * Usage: tape-handler UIO_DEVICE MAP_SIZE RECORD_LENGTH
 * Byte N of the record has the value N modulo 256.
 */
#include <err.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <sys/mman.h>

/* The TCMU header brings its own struct iovec, which fcntl.h must not meet. */
#define iovec tcmu_iovec
#include <linux/target_core_user.h>

#define CHECK_CONDITION	2

static void answer(struct tcmu_mailbox *mailbox, struct tcmu_cmd_entry *entry, size_t length)
{
	static const char short_record[18] = { 0xf0, 0, 0x20, [7] = 10 };
	size_t done = 0;

	for (unsigned int i = 0; i < entry->req.iov_cnt; i++) {
		char *data = (char *)mailbox + (uintptr_t)entry->req.iov[i].iov_base;

		for (size_t j = 0; j < entry->req.iov[i].iov_len && done < length; j++)
			data[j] = done++;
	}
	memset(&entry->rsp, 0, sizeof(entry->rsp));
	memcpy(entry->rsp.sense_buffer, short_record, sizeof(short_record));
	entry->rsp.scsi_status = CHECK_CONDITION;
	entry->rsp.read_len = done;
	entry->hdr.uflags |= TCMU_UFLAG_READ_LEN;
}

int main(int argc, char **argv)
{
	struct tcmu_mailbox *mailbox;
	__u32 events;
	int fd;

	if (argc != 4)
		errx(2, "usage: tape-handler UIO_DEVICE MAP_SIZE RECORD_LENGTH");
	fd = open(argv[1], O_RDWR);
	if (fd < 0)
		err(1, "%s", argv[1]);
	mailbox = mmap(NULL, strtoul(argv[2], NULL, 0), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (mailbox == MAP_FAILED)
		err(1, "mmap");
	puts("ready");
	fflush(stdout);

	while (read(fd, &events, sizeof(events)) > 0) {
		while (mailbox->cmd_tail != mailbox->cmd_head) {
			struct tcmu_cmd_entry *entry =
				(void *)mailbox + mailbox->cmdr_off + mailbox->cmd_tail;

			if (tcmu_hdr_get_op(entry->hdr.len_op) == TCMU_OP_CMD)
				answer(mailbox, entry, strtoul(argv[3], NULL, 0));
			mailbox->cmd_tail += tcmu_hdr_get_len(entry->hdr.len_op);
			mailbox->cmd_tail %= mailbox->cmdr_size;
		}
		if (write(fd, &events, sizeof(events)) < 0)
			err(1, "write");
	}
	return 0;
}
