/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TRANSPORT_H
#define ISERT_TRANSPORT_H

#include "base/conn.h"

struct isert_portal;

/**
 * struct isert_transport_ops - what LIO asks of the module. All may sleep.
 * @open_portal: In the configfs writer. Returns an ERR_PTR() if it fails.
 * @close_portal: In the configfs writer, once the portal's thread has stopped.
 * @accept: In the portal's thread. Waits for a connection that has a Login Request, and
 *	returns a reference. Returns NULL on a signal, by which LIO wants its thread back.
 * @receive_login: Passes on a Login Request. An error ends the login.
 * @start_login: LIO has found the portal group, and will now read the first request's keys.
 * @send_login: Sends the Login Response that LIO has built.
 * @serve: In LIO's receive thread, once the session is registered. Returning ends that.
 * @wait: LIO's threads have stopped, or the login has failed.
 * @release: Calls isert_lio_detach(), and drops the reference.
 */
struct isert_transport_ops {
	struct isert_portal *(*open_portal)(const struct sockaddr_storage *address);
	void (*close_portal)(struct isert_portal *portal);
	struct isert_conn *(*accept)(struct isert_portal *portal);
	int (*receive_login)(struct isert_conn *conn);
	int (*start_login)(struct isert_conn *conn);
	int (*send_login)(struct isert_conn *conn);
	void (*serve)(struct isert_conn *conn);
	void (*wait)(struct isert_conn *conn);
	void (*release)(struct isert_conn *conn);
};

void isert_transport_register(const struct isert_transport_ops *ops);
void isert_transport_unregister(void);

#endif /* ISERT_TRANSPORT_H */
