/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_BACKLOG_H
#define ISERT_BACKLOG_H

#include <linux/kref.h>

#include "base/conn.h"

#define ISERT_PENDING_LOGINS	1024

/* A connection's place in the list. */
struct isert_backlog_entry {
	struct list_head node;
	struct isert_conn *conn;
};

/* Held by its portal and by each connection made through that. */
struct isert_backlog {
	struct isert_origin origin;
	struct kref ref;
	spinlock_t lock;		/* guards @conns */
	struct list_head conns;		/* oldest first */
};

struct isert_backlog *isert_backlog_create(const struct sockaddr_storage *address);
void isert_backlog_put(struct isert_origin *origin);
void isert_backlog_add(struct isert_backlog *backlog, struct isert_conn *conn);
void isert_backlog_remove(struct isert_conn *conn);
struct isert_conn *isert_backlog_take(struct isert_backlog *backlog);
void isert_backlog_close_all(struct isert_backlog *backlog);
size_t isert_backlog_count(struct isert_backlog *backlog);

#endif /* ISERT_BACKLOG_H */
