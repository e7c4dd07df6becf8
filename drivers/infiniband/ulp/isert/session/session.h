/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_SESSION_H
#define ISERT_SESSION_H

struct isert_conn;

/* For struct isert_transport_ops. */
void isert_session_serve(struct isert_conn *conn);
void isert_session_wait(struct isert_conn *conn);
void isert_session_release(struct isert_conn *conn);

#endif /* ISERT_SESSION_H */
