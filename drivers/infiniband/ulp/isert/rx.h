/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_RX_H
#define ISERT_RX_H

struct isert_conn;

void isert_rx_init(struct isert_conn *conn);

#endif /* ISERT_RX_H */
