/* SPDX-License-Identifier: GPL-2.0 */
/* A session as LIO keeps it. The sequence numbers and counters stay there, where it shows them. */
#ifndef ISERT_LIO_SESSION_H
#define ISERT_LIO_SESSION_H

#include "lio/core.h"

/* An ACL's limits, in seconds. The administrator may change them at any time. */
struct isert_timeouts {
	u32 idle;			/* before a ping; 0 for never */
	u32 reply;
	u32 data_out;
};

/* As many whole SendTargets records as LIO lists at once. */
struct isert_listing {
	void *text;			/* from kmalloc() */
	u32 len;
	bool more;
};

/* The StatSN of the next response. It is the post work's. */
static inline u32 isert_lio_stat_sn(const struct isert_conn *conn)
{
	return conn->lio->stat_sn;
}

static inline void isert_lio_advance_stat_sn(struct isert_conn *conn)
{
	conn->lio->stat_sn++;
}

/* ExpStatSN is the receive context's, and only that sets ExpCmdSN. */
static inline u32 isert_lio_exp_stat_sn(const struct isert_conn *conn)
{
	return conn->lio->exp_statsn;
}

static inline void isert_lio_set_exp_stat_sn(struct isert_conn *conn, u32 sn)
{
	conn->lio->exp_statsn = sn;
}

static inline u32 isert_lio_exp_cmd_sn(const struct isert_conn *conn)
{
	return READ_ONCE(conn->lio->sess->exp_cmd_sn);
}

static inline void isert_lio_set_exp_cmd_sn(struct isert_conn *conn, u32 sn)
{
	WRITE_ONCE(conn->lio->sess->exp_cmd_sn, sn);
}

static inline u32 isert_lio_max_cmd_sn(const struct isert_conn *conn)
{
	return atomic_read(&conn->lio->sess->max_cmd_sn);
}

static inline void isert_lio_advance_max_cmd_sn(struct isert_conn *conn)
{
	atomic_inc(&conn->lio->sess->max_cmd_sn);
}

static inline void isert_lio_count_command(struct isert_conn *conn)
{
	atomic_long_inc(&conn->lio->sess->cmd_pdus);
}

static inline void isert_lio_count_response(struct isert_conn *conn)
{
	atomic_long_inc(&conn->lio->sess->rsp_pdus);
}

static inline void isert_lio_count_read(struct isert_conn *conn, u32 len)
{
	atomic_long_add(len, &conn->lio->sess->tx_data_octets);
}

static inline void isert_lio_count_write(struct isert_conn *conn, u32 len)
{
	atomic_long_add(len, &conn->lio->sess->rx_data_octets);
}

void isert_lio_count_logout(struct isert_conn *conn, u8 reason);
void isert_lio_narrow_window(struct isert_conn *conn, u32 window);
u16 isert_lio_cid(const struct isert_conn *conn);
struct isert_timeouts isert_lio_timeouts(const struct isert_conn *conn);
unsigned int isert_lio_first_cpu(const struct isert_conn *conn);
bool isert_lio_allows_cpu(const struct isert_conn *conn, unsigned int cpu);
int isert_lio_list_targets(struct isert_conn *conn, char *query, u32 offset,
			   struct isert_listing *listing);
bool isert_lio_visit_replaced(struct isert_conn *conn, void (*visit)(struct isert_conn *older));

#endif /* ISERT_LIO_SESSION_H */
