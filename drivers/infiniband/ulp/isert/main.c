// SPDX-License-Identifier: GPL-2.0
/* isert-ng: the iSER (RFC 7145) transport of the LIO iSCSI target. */
#include <linux/module.h>

#include "base/sysfs.h"
#include "session/history.h"
#include "session/listener.h"
#include "session/login.h"
#include "session/portal.h"
#include "session/session.h"
#include "task/task.h"

static const struct isert_transport_ops isert_transport_ops = {
	.open_portal	= isert_portal_open,
	.close_portal	= isert_portal_close,
	.accept		= isert_portal_accept,
	.receive_login	= isert_login_receive,
	.start_login	= isert_login_begin,
	.send_login	= isert_login_send,
	.serve		= isert_session_serve,
	.wait		= isert_session_wait,
	.release	= isert_session_release,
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
	err = isert_listeners_init();
	if (err)
		goto exit_workqueues;

	isert_portals_init();
	isert_transport_register(&isert_transport_ops);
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
	isert_transport_unregister();
	isert_listeners_exit();
	isert_workqueues_exit();
	isert_history_clear();
	isert_task_cache_exit();
	isert_sysfs_exit();
}

module_init(isert_init);
module_exit(isert_exit);

MODULE_DESCRIPTION("iSER target transport for LIO (isert-ng)");
MODULE_LICENSE("GPL");
MODULE_VERSION(ISERT_VERSION);
