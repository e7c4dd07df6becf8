/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SHIM_SCSI_SCSI_H
#define SHIM_SCSI_SCSI_H

#include <linux/kernel.h>

#define VARIABLE_LENGTH_CMD 0x7f
#define SCSI_MAX_VARLEN_CDB_SIZE 260

struct scsi_lun {
	u8 scsi_lun[8];
};

static inline unsigned int scsi_varlen_cdb_length(const u8 *cdb)
{
	return cdb[7] + 8;
}

#endif
