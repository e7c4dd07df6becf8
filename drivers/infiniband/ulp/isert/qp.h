/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_QP_H
#define ISERT_QP_H

struct isert_conn;

int isert_qp_create(struct isert_conn *conn);
void isert_qp_destroy(struct isert_conn *conn);

#endif /* ISERT_QP_H */
