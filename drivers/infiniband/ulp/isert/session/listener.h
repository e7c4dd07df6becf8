/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_LISTENER_H
#define ISERT_LISTENER_H

#include "session/backlog.h"
#include "session/reach.h"

/* Its work item's own, but for set-up and removal. */
struct isert_listener {
	struct list_head node;
	struct isert_scope scope;	/* constant; holds the namespace */
	struct isert_backlog *backlog;
	struct delayed_work work;
	struct rdma_cm_id *id;
	struct rdma_cm_id *ipv4_id;
	int error;			/* why there is no @id */
	bool stale;			/* set by anyone: @id must be replaced */
	bool removed;
};

int isert_listeners_init(void);
void isert_listeners_exit(void);
int isert_listener_start(struct isert_listener *listener, const struct sockaddr_storage *address,
			 struct isert_backlog *backlog);
void isert_listener_stop(struct isert_listener *listener);
const char *isert_listener_trouble(const struct isert_listener *listener);

#endif /* ISERT_LISTENER_H */
