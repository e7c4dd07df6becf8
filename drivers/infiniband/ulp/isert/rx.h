/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RX_H
#define ISERT_RX_H

#include <linux/workqueue.h>

void isert_rx_work(struct work_struct *work);

#endif /* ISERT_RX_H */
