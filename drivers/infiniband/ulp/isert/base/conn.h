/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_CONN_H
#define ISERT_CONN_H

#include <compat.h>
#include <linux/inet.h>
#include <linux/kobject.h>
#include <linux/ratelimit.h>
#include <linux/workqueue.h>
#include <rdma/rdma_cm.h>

#include "base/budget.h"
#include "wire/keys.h"
#include "wire/state.h"

/* What %pISpc prints. */
#define ISERT_ADDR_LEN	(INET6_ADDRSTRLEN + sizeof("[]:65535"))

/* Fewer responses cost less one by one, in place, than the work item for a batch. */
#define ISERT_MIN_BATCH	3

struct iscsit_conn;

/* Why a connection has ended. Documentation/ABI says what each covers. */
enum isert_cause {
	ISERT_CAUSE_LOGOUT,
	ISERT_CAUSE_PEER,
	ISERT_CAUSE_TIMEOUT,
	ISERT_CAUSE_PROTOCOL,
	ISERT_CAUSE_ADAPTER,
	ISERT_CAUSE_ADDRESS,
	ISERT_CAUSE_ADMINISTRATOR,
	ISERT_CAUSE_REPLACED,
	ISERT_CAUSE_MEMORY,
	ISERT_CAUSE_BACKLOG,
	ISERT_CAUSE_AUTHENTICATION,
	ISERT_CAUSE_AUTHORIZATION,
	ISERT_CAUSE_UNAVAILABLE,
	ISERT_CAUSES,			/* also stands for none yet */
};

extern const char *const isert_cause_names[ISERT_CAUSES];

/* The first cause counts. @reason and @time can be read once nothing else uses the connection. */
struct isert_end {
	u32 cause;
	ktime_t time;			/* by the boot clock */
	char reason[128];
};

/* The portal that a connection came through. It lasts as long as any of those connections. */
struct isert_origin {
	char address[ISERT_ADDR_LEN];
	struct ratelimit_state log_limit;
	wait_queue_head_t wait;		/* the portal's thread, for a connection with a request */
	atomic64_t logins;
	atomic64_t refusals[ISERT_CAUSES];
	atomic64_t disconnects[ISERT_CAUSES];
};

/* The outcome of the login. Constant from ISERT_FULL_FEATURE on. */
struct isert_params {
	char initiator_name[ISERT_NAME_LEN];
	char target_name[ISERT_NAME_LEN];
	u8 isid[6];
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

struct isert_conn {
	atomic_t state;
	u32 id;
	struct iscsit_conn *lio;	/* from the login until LIO lets go; only for lio/ */
	struct ib_device *device;	/* until ISERT_CLOSED */
	struct rdma_cm_id *cm_id;	/* until ISERT_CLOSED */
	u32 port;
	bool remote_invalidation;

	/* Each part is declared, and written, by its own file. parts.c allocates them. */
	struct isert_pool *pool;
	struct isert_lio_login *lio_login;
	struct isert_verbs *verbs;
	struct isert_poller *poller;
	struct isert_rq *rq;
	struct isert_sq *sq;
	struct isert_tasks *tasks;
	struct isert_window *window;
	struct isert_unexpected *unexpected;
	struct isert_stats *stats;
	struct isert_dispatcher *dispatcher;
	struct isert_luns *luns;
	struct isert_gatherer *gatherer;
	struct isert_sequencer *sequencer;
	struct isert_functions *functions;
	struct isert_logout *logout;
	struct isert_targets *targets;
	struct isert_control *control;
	struct isert_receiver *receiver;
	struct isert_watchdog *watchdog;
	struct isert_backlog_entry *backlog_entry;
	struct isert_negotiation *negotiation;
	struct isert_login *login;

	/* The contexts. Any layer may start one; the layer that runs in it sets its function. */
	struct delayed_work login_work;
	struct work_struct receive_work;
	struct work_struct post_work;
	struct delayed_work watchdog_work;
	struct work_struct close_work;
	unsigned long watchdog_hurried;	/* bit 0 */

	struct isert_reservation reservation;
	struct isert_params params;
	struct isert_keys keys;

	struct kobject kobj;		/* held by the close work and by LIO */
	struct list_head cm_node;	/* cm.c */
	struct isert_origin *origin;
	struct sockaddr_storage local;
	struct sockaddr_storage peer;
	char device_name[IB_DEVICE_NAME_MAX];
	const struct net *net;		/* only compared */
	ktime_t start_time;		/* by the boot clock */
	bool logged_in;
	struct isert_end end;
	atomic64_t errors;
	struct completion closing;
	struct completion closed;
};

extern struct workqueue_struct *isert_io_wq;
extern struct workqueue_struct *isert_slow_wq;

/* Counts the sessions of the host that have begun to close. */
extern atomic_t isert_closings;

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

/* Discovery is routine, and would crowd out what matters. */
static inline bool isert_conn_end_is_news(const struct isert_conn *conn)
{
	return !(READ_ONCE(conn->logged_in) && conn->params.discovery);
}

/* For each event before the full-feature phase. */
static inline void isert_conn_kick_login(struct isert_conn *conn)
{
	wake_up(&conn->origin->wait);
	mod_delayed_work(isert_slow_wq, &conn->login_work, 0);
}

static inline void isert_conn_kick_receiver(struct isert_conn *conn)
{
	queue_work(isert_io_wq, &conn->receive_work);
}

static inline void isert_conn_kick_post(struct isert_conn *conn)
{
	queue_work(isert_io_wq, &conn->post_work);
}

void isert_conn_init(struct isert_conn *conn, struct rdma_cm_id *id, work_func_t close_work);
void isert_conn_hurry_watchdog(struct isert_conn *conn);
void isert_conn_arm_watchdog(struct isert_conn *conn);
bool isert_conn_advance(struct isert_conn *conn, enum isert_state state);
void isert_conn_close(struct isert_conn *conn);
__printf(3, 4)
void isert_conn_fail(struct isert_conn *conn, enum isert_cause cause, const char *fmt, ...);
void isert_conn_lost(struct isert_conn *conn, const char *how);
void isert_conn_fail_wc(struct isert_conn *conn, const char *what, const struct ib_wc *wc);
__printf(2, 3) void isert_conn_warn(struct isert_conn *conn, const char *fmt, ...);
__printf(3, 4)
void isert_conn_explain_end(struct isert_conn *conn, enum isert_cause cause, const char *fmt, ...);
void isert_conn_note_login(struct isert_conn *conn);

#endif /* ISERT_CONN_H */
