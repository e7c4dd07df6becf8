// SPDX-License-Identifier: GPL-2.0
/* isert-ng: the iSER (RFC 7145) transport of the LIO iSCSI target. */
#include <linux/module.h>

#include "session/login.h"
#include "session/portal.h"
#include "session/session.h"
#include "session/sysfs.h"
#include "task/task.h"

/* Inserting and stripping stay with LIO, which does both in software. */
static enum target_prot_op isert_get_sup_prot_ops(struct iscsit_conn *lio)
{
	return lio->tpg->tpg_attrib.t10_pi ? TARGET_PROT_DIN_PASS | TARGET_PROT_DOUT_PASS :
					     TARGET_PROT_NORMAL;
}

/* LIO's iSCSI layer never sees a command of ours (see fabric.c), so it calls nothing for one. */
static struct iscsit_transport isert_transport = {
	.name			= "isert-ng",
	.transport_type		= ISCSI_INFINIBAND,
	.rdma_shutdown		= true,
	.owner			= THIS_MODULE,
	.iscsit_setup_np	= isert_setup_np,
	.iscsit_accept_np	= isert_accept_np,
	.iscsit_free_np		= isert_free_np,
	.iscsit_get_login_rx	= isert_get_login_rx,
	.iscsit_put_login_tx	= isert_put_login_tx,
	.iscsit_validate_params	= isert_validate_params,
	.iscsit_get_sup_prot_ops = isert_get_sup_prot_ops,
	.iscsit_get_rx_pdu	= isert_get_rx_pdu,
	.iscsit_wait_conn	= isert_wait_conn,
	.iscsit_free_conn	= isert_free_conn,
};

static int __init isert_init(void)
{
	int err = isert_sysfs_init();

	if (err)
		return err;
	err = isert_task_cache_init();
	if (err)
		goto exit_sysfs;
	err = isert_workqueues_init();
	if (err)
		goto exit_cache;
	err = isert_portals_init();
	if (err)
		goto exit_workqueues;

	iscsit_register_transport(&isert_transport);
	return 0;

exit_workqueues:
	isert_workqueues_exit();
exit_cache:
	isert_task_cache_exit();
exit_sysfs:
	isert_sysfs_exit();
	return err;
}

/* LIO holds the module for each portal and session. What is left has its close work queued. */
static void __exit isert_exit(void)
{
	iscsit_unregister_transport(&isert_transport);
	isert_portals_exit();
	isert_workqueues_exit();
	isert_task_cache_exit();
	isert_sysfs_exit();
}

module_init(isert_init);
module_exit(isert_exit);

MODULE_DESCRIPTION("iSER target transport for LIO (isert-ng)");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.1.0");
