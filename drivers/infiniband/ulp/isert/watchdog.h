/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_WATCHDOG_H
#define ISERT_WATCHDOG_H

#include <linux/workqueue.h>

/* From the connection request to the end of the login. The same as LIO's own limit. */
#define ISERT_LOGIN_SECONDS	15

void isert_watchdog_work(struct work_struct *work);

#endif /* ISERT_WATCHDOG_H */
