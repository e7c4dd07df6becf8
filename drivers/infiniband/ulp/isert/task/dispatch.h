/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_DISPATCH_H
#define ISERT_DISPATCH_H

#include "base/conn.h"

#define ISERT_SESSION_CPUS	8

/* Where a session's workers run. */
struct isert_dispatcher {
	unsigned int cpus[ISERT_SESSION_CPUS];
	u32 count;
	u32 next;			/* under tasks->lock */
	bool outrun;			/* requests come faster than one CPU takes them */
};

static inline void isert_dispatch_set_outrun(struct isert_conn *conn, bool outrun)
{
	WRITE_ONCE(conn->dispatcher->outrun, outrun);
}

void isert_dispatch_start(struct isert_conn *conn);
int isert_dispatch_other_cpu(struct isert_conn *conn);

#endif /* ISERT_DISPATCH_H */
