/* SPDX-License-Identifier: GPL-2.0 */
/*
 * LIO's headers, one of which cannot be included twice. Any file may use the target core as a
 * fabric does. Only this directory looks into the iSCSI layer, whose structures are no interface.
 */
#ifndef ISERT_LIO_CORE_H
#define ISERT_LIO_CORE_H

#include <scsi/scsi_common.h>
#include <target/iscsi/iscsi_transport.h>
#include <target/target_core_backend.h>
#include <target/target_core_fabric.h>

#include "base/conn.h"

static inline struct se_session *isert_lio_se_sess(const struct isert_conn *conn)
{
	return conn->lio->sess->se_sess;
}

/* The LUNs that are mapped for a session's initiator. Under rcu_read_lock(). */
#define isert_for_each_mapping(entry, conn) \
	hlist_for_each_entry_rcu(entry, &isert_lio_se_sess(conn)->se_node_acl->lun_entry_hlist, \
				 link)

/* Under rcu_read_lock(). NULL if the LUN is being removed. */
static inline struct se_device *isert_mapping_device(const struct se_dev_entry *entry)
{
	return rcu_dereference(entry->se_lun->lun_se_dev);
}

static inline bool isert_is_passthrough(const struct se_device *se_dev)
{
	return se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH;
}

#endif /* ISERT_LIO_CORE_H */
