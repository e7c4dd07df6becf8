/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CONN_H
#define ISERT_CONN_H

#include <compat.h>
#include <linux/inet.h>
#include <linux/kobject.h>
#include <linux/ratelimit.h>
#include <linux/workqueue.h>
#include <rdma/rdma_cm.h>

#include "keys.h"
#include "pool.h"
#include "rq.h"
#include "sq.h"
#include "state.h"

/* What %pISpc prints. */
#define ISERT_ADDR_LEN	(INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* Fewer requests or responses cost less one by one, in place, than the work item for a batch. */
#define ISERT_MIN_BATCH	3

struct iscsit_conn;
struct isert_task;

/* What the connections of one portal share. It outlives the portal while they do. */
struct isert_origin {
	char address[ISERT_ADDR_LEN];
	struct ratelimit_state log_limit;
	wait_queue_head_t wait;		/* for every event before the full-feature phase */
};

/* The outcome of the login. Constant from ISERT_FULL_FEATURE on. */
struct isert_params {
	char initiator_name[ISERT_NAME_LEN];
	char target_name[ISERT_NAME_LEN];
	bool discovery;
	bool initial_r2t;
	bool protection;
	u32 queue_depth;
	u32 window;
	u32 recv_segment_len;
	u32 send_segment_len;
	u32 first_burst_len;
	u32 max_immediate_len;
};

/* login.c */
struct isert_login {
	struct list_head backlog_node;
	unsigned long start_time;
	spinlock_t lock;		/* guards queueing LIO's login work against its end */
	bool has_work;			/* LIO has initialised that work */
	bool wants_request;
	bool reply_busy;
	bool owes_response;
	bool refused;
	bool burst_fitted;
	u32 requests;
	u32 max_segment_len;
	struct isert_rx *rx;		/* the request being answered */
	struct iscsi_login_rsp rsp;
	struct iscsi_login_rsp refusal_rsp;
	struct isert_send reply;
	struct isert_send refusal;
};

/* The receive context's own. */
struct isert_receiver {
	struct mutex lock;		/* whoever holds it is the receive context */
	u32 burst;			/* PDUs since one found the submit work idle */
	bool started;			/* a message has arrived in the full-feature phase */
	bool stopped;			/* our last PDU is on its way */
	struct llist_node *early;	/* PDUs ahead of ExpCmdSN, newest first */
	struct list_head awaiting;	/* writes that wait for Data-Out */
	unsigned long data_out_time;	/* when that list last made progress */
	u32 stray_bursts;		/* writes that ended before their Data-Out did */
	u8 long_cdb[ISCSI_CDB_SIZE + ISERT_MAX_AHS_LEN];
};

/* response.c: Rejects that count against MaxOutstandingUnexpectedPDUs. */
struct isert_unexpected {
	u32 queued;			/* by the receive context */
	u32 acknowledged;
	u32 built;			/* by the post work */
	u32 last_stat_sn;
};

/* text.c: the SendTargets answer under way. The post work's own. */
struct isert_targets {
	char *query;
	void *chunk;
	u32 chunk_len;
	u32 chunk_sent;
	u32 fetched;
	bool more_chunks;
	u32 ttt;			/* what a request for more must quote; 0 if none may */
	u32 last_ttt;
};

/* watchdog.c */
struct isert_progress {
	unsigned long time;
	u32 refunded;
	bool pending;
};

struct isert_watchdog {
	struct isert_send ping;
	bool ping_busy;
	bool ping_unanswered;
	int window_moved;		/* by an abort, which has no response to say so */
	u32 told_max_cmd_sn;
	u32 ping_ttt;
	u32 arrivals_at_ping;
	unsigned long ping_time;
	unsigned long trim_time;
	struct isert_progress sends;
	struct isert_progress reads;
};

struct isert_stats {
	u64 commands;
	atomic64_t read_bytes;
	u64 write_bytes;
	u64 tag_waits;
	atomic64_t errors;
	u32 peak_active;
};

struct isert_conn {
	atomic_t state;
	u32 id;
	struct iscsit_conn *lio;	/* from accept_np to free_conn */

	/* Valid until ISERT_CLOSED. */
	struct ib_device *device;
	struct ib_qp *qp;
	struct ib_cq *cq;
	struct ib_pd *pd;
	struct rdma_cm_id *cm_id;
	struct mutex verbs_lock;	/* keeps setting these up apart from their teardown */

	u32 port;
	u32 comp_vector;
	u32 recv_sges;
	u32 rx_chunk_len;
	size_t max_entry_len;
	u32 read_depth;
	bool remote_invalidation;
	bool accepted;
	struct isert_queue_sizes sizes;
	struct isert_piece_limits piece;

	struct work_struct rx_work;
	struct work_struct submit_work;
	struct work_struct post_work;
	struct delayed_work watchdog_work;
	struct work_struct close_work;

	struct isert_rq rq;
	struct isert_sq sq;
	struct isert_pool pool;
	struct isert_task *tasks;
	struct llist_head free_tasks;
	u32 task_count;
	atomic_t active_tasks;
	atomic_t extra_tasks;
	struct isert_fifo ready;	/* tasks for the submit work */
	unsigned int second_cpu;
	struct isert_receiver receiver;
	struct isert_stats stats;
	struct isert_params params;
	struct isert_keys keys;
	struct isert_login login;
	struct isert_send hello;
	struct isert_unexpected rejects;
	struct isert_targets targets;
	struct isert_watchdog watchdog;

	struct kobject kobj;		/* held by the close work and by LIO */
	struct isert_origin *origin;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
	char device_name[IB_DEVICE_NAME_MAX];
	bool end_explained;		/* the close needs no further line in the log */
	struct completion closing;
	struct completion closed;
	struct completion tasks_ended;
};

extern struct workqueue_struct *isert_submit_wq;
extern struct workqueue_struct *isert_io_wq;
extern struct workqueue_struct *isert_slow_wq;

int isert_workqueues_init(void);
void isert_workqueues_exit(void);

static inline enum isert_state isert_conn_state(const struct isert_conn *conn)
{
	return atomic_read_acquire(&conn->state);
}

static inline bool isert_conn_closing(const struct isert_conn *conn)
{
	return isert_conn_state(conn) >= ISERT_CLOSING;
}

static inline void isert_conn_kick_rx(struct isert_conn *conn)
{
	queue_work(isert_io_wq, &conn->rx_work);
}

static inline void isert_conn_kick_post(struct isert_conn *conn)
{
	queue_work(isert_io_wq, &conn->post_work);
}

/* Brings the watchdog's next run forward. */
static inline void isert_conn_kick_watchdog(struct isert_conn *conn, unsigned long delay)
{
	mod_delayed_work(isert_slow_wq, &conn->watchdog_work, delay);
}

bool isert_conn_advance(struct isert_conn *conn, enum isert_state state);
void isert_conn_close(struct isert_conn *conn);
__printf(2, 3) void isert_conn_fail(struct isert_conn *conn, const char *fmt, ...);
void isert_conn_lost(struct isert_conn *conn, const char *how);
void isert_conn_fail_wc(struct isert_conn *conn, const char *what, const struct ib_wc *wc);
__printf(2, 3) void isert_conn_warn(struct isert_conn *conn, const char *fmt, ...);
void isert_conn_explain_end(struct isert_conn *conn);

#endif /* ISERT_CONN_H */
