/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SESSION_H
#define ISERT_SESSION_H

struct iscsit_conn;

void isert_get_rx_pdu(struct iscsit_conn *lio);
void isert_wait_conn(struct iscsit_conn *lio);
void isert_free_conn(struct iscsit_conn *lio);

#endif /* ISERT_SESSION_H */
