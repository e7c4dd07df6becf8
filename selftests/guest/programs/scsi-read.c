// SPDX-License-Identifier: GPL-2.0
/*
 * scsi-read DISK LENGTH CDB-BYTE...
 *
 * Reads straight into a buffer full of 0xaa, which sg_raw cannot, and prints
 * the status, the residual and the whole buffer.
 */
#include <err.h>
#include <fcntl.h>
#include <scsi/sg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>

int main(int argc, char **argv)
{
	unsigned char cdb[16], *buffer;
	struct sg_io_hdr io = {
		.interface_id = 'S',
		.dxfer_direction = SG_DXFER_FROM_DEV,
		.cmdp = cdb,
		.cmd_len = argc - 3,
	};

	if (argc < 4 || io.cmd_len > sizeof(cdb))
		errx(2, "usage: scsi-read DISK LENGTH CDB-BYTE...");
	for (int i = 0; i < io.cmd_len; i++)
		cdb[i] = strtoul(argv[i + 3], NULL, 16);
	io.dxfer_len = atoi(argv[2]);
	buffer = valloc(io.dxfer_len);
	io.dxferp = memset(buffer, 0xaa, io.dxfer_len);

	if (ioctl(open(argv[1], O_RDWR), SG_IO, &io))
		err(1, "%s", argv[1]);
	if (io.host_status)
		errx(1, "host status %d", io.host_status);
	printf("%d %d ", io.status, io.resid);
	for (unsigned int i = 0; i < io.dxfer_len; i++)
		printf("%02x", buffer[i]);
	return 0;
}
