/* SPDX-License-Identifier: GPL-2.0 */
/* LIO's interface to its transports. Its own header cannot be included twice. */
#ifndef ISERT_LIO_H
#define ISERT_LIO_H

#include <scsi/scsi_common.h>
#include <target/iscsi/iscsi_transport.h>
#include <target/target_core_backend.h>
#include <target/target_core_fabric.h>

#endif /* ISERT_LIO_H */
