/* SPDX-License-Identifier: GPL-2.0 */
/* A session's traffic, counted both for LIO's statistics and for ours. */
#ifndef ISERT_STATS_H
#define ISERT_STATS_H

#include "base/conn.h"
#include "lio/session.h"

struct isert_stats {
	u64 commands;			/* the receive context's */
	atomic64_t read_bytes;
	atomic64_t write_bytes;
};

static inline void isert_count_command(struct isert_conn *conn)
{
	isert_lio_count_command(conn);
	WRITE_ONCE(conn->stats->commands, conn->stats->commands + 1);
}

static inline void isert_count_read(struct isert_conn *conn, u32 len)
{
	isert_lio_count_read(conn, len);
	atomic64_add(len, &conn->stats->read_bytes);
}

static inline void isert_count_write(struct isert_conn *conn, u32 len)
{
	isert_lio_count_write(conn, len);
	atomic64_add(len, &conn->stats->write_bytes);
}

#endif /* ISERT_STATS_H */
