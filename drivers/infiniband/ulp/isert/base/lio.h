/* SPDX-License-Identifier: GPL-2.0 */
/* LIO's interface to its transports. Its own header cannot be included twice. */
#ifndef ISERT_LIO_H
#define ISERT_LIO_H

#include <scsi/scsi_common.h>
#include <target/iscsi/iscsi_transport.h>
#include <target/target_core_backend.h>
#include <target/target_core_fabric.h>

/* The LUNs that are mapped for a session's initiator. Under rcu_read_lock(). */
#define isert_for_each_mapping(entry, lio) \
	hlist_for_each_entry_rcu(entry, &(lio)->sess->se_sess->se_node_acl->lun_entry_hlist, link)

/* Under rcu_read_lock(). NULL if the LUN is being removed. */
static inline struct se_device *isert_mapping_device(const struct se_dev_entry *entry)
{
	return rcu_dereference(entry->se_lun->lun_se_dev);
}

/* The attributes of a normal session's ACL. The administrator may change them at any time. */
static inline const struct iscsi_node_attrib *isert_acl_attrib(const struct iscsit_conn *lio)
{
	return &to_iscsi_nacl(lio->sess->se_sess->se_node_acl)->node_attrib;
}

static inline bool isert_is_passthrough(const struct se_device *se_dev)
{
	return se_dev->transport_flags & TRANSPORT_FLAG_PASSTHROUGH;
}

#endif /* ISERT_LIO_H */
