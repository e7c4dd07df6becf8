/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_TASK_H
#define ISERT_TASK_H

#include <linux/rbtree.h>

#include "base/conn.h"
#include "lio/session.h"
#include "verbs/buffer.h"
#include "verbs/sq.h"
#include "wire/cdb.h"

struct isert_nexus;
struct isert_recv;

/* The blocks that a command changes. footprint.c finds them, and fence.c compares them. */
struct isert_footprint {
	struct isert_nexus *nexus;	/* referenced: a copy's destination */
	struct isert_extent hull;	/* covers them all */
	struct isert_extent *extents;	/* from kvmalloc(), if the hull covers others too */
	u32 count;
	bool known;			/* a parameter list has named some */
	bool published;
	struct rb_node node;		/* among those published */
	u64 subtree_last;
};

/* By local_clock(). */
struct isert_times {
	u64 arrived;
	u64 fetch_began;		/* 0 if all its data came with it */
	u64 fetching;			/* for how long */
	u64 started;			/* once it is executing */
	u64 finished;
};

/* How a command's data is laid out in memory. */
enum isert_layout {
	ISERT_LAYOUT_PLAIN,		/* in entries of any length */
	ISERT_LAYOUT_PAGES,
	ISERT_LAYOUT_ZEROED_PAGES,
	ISERT_LAYOUT_PROTECTED,		/* in pages, and once more as it is on the wire */
};

/*
 * A request that gets a response. Its state says who may touch it. It has a reference
 * for that response, and one for the target core while that knows @se_cmd.
 */
struct isert_task {
	struct isert_conn *conn;
	struct hlist_node node;		/* among all the connection's tasks */
	struct llist_node free_node;
	enum isert_task_state state;
	atomic_t refs;
	itt_t itt;
	u32 cmd_sn;
	u32 slot;			/* window.c */
	struct isert_recv *lent;	/* a receive buffer that holds the start of @data */

	/* A SCSI command. */
	struct isert_opcode opcode;
	u8 attribute;			/* TCM_*_TAG, as the initiator gave it */
	u8 layout;			/* enum isert_layout */
	bool keeps_order;		/* gate.c */
	bool has_stag;			/* the initiator's, in @rw */
	bool silenced;			/* it was aborted, and gets no status */
	bool watched;			/* the receive context waits for it to be answered */
	u32 expected_len;
	u32 epoch;			/* gate.c */
	unsigned long arrival;		/* in jiffies */
	struct isert_times times;
	struct isert_nexus *nexus;	/* referenced; NULL if the command was refused */
	struct list_head awaiting_node;	/* gather.c */
	struct llist_head kept;		/* gather.c: Data-Out that waits for memory */
	struct list_head starved_node;	/* data.c */
	struct hlist_node lane_node;	/* worker.c */
	struct list_head held_node;	/* gate.c */
	struct list_head barrier_node;	/* gate.c */
	struct isert_footprint footprint;
	struct isert_burst burst;
	struct isert_claim claim;
	struct isert_buffer data;
	struct isert_buffer tuples;	/* protection information */
	struct isert_buffer wire;	/* data and protection information, interleaved */
	struct isert_rw rw;
	struct {
		sense_reason_t (*execute)(struct se_cmd *se_cmd);
		sense_reason_t (*compare)(struct se_cmd *se_cmd, bool success, int *post_ret);
	} caw;				/* quirks.c */

	/* Any other request. */
	u8 result;			/* the response, or the reason for a Reject */
	struct list_head function_node;	/* tmf.c */
	struct list_head tmr_node;	/* tmr.c */
	bool immediate;			/* a function that holds no slot of the window */
	bool resets_lun;
	bool in_core;			/* a function that the target core has yet to finish */
	struct isert_task *victim;	/* referenced: the command that ABORT TASK names */
	char *text;			/* from kmalloc(): ping data, or a list of targets */
	u32 text_len;
	u32 text_reserved;		/* bytes of the budget */
	u32 text_ttt;
	struct iscsi_hdr rejected;

	struct isert_send send;
	struct se_cmd se_cmd;		/* only for SCSI commands and task management */
	u8 sense[TRANSPORT_SENSE_BUFFER];
};

struct isert_tasks {
	/* Guards the lists, @paid, the lanes, and a command's state once it is gathering. */
	spinlock_t lock;
	struct hlist_head all;
	struct list_head starved;	/* reads that wait for memory, oldest first */
	struct llist_head free;
	u32 count;
	u32 paid;			/* how many the connection has reserved memory for */
	atomic_t allowance;		/* how many there may be */
	atomic_t active;
	u32 peak_active;
	struct completion ended;
};

/* In tasks->active: isert_tasks_wait() has begun. */
#define ISERT_TASKS_AWAITED	BIT(30)

/* Under tasks->lock, or in the receive context. */
#define isert_for_each_task(task, conn) hlist_for_each_entry(task, &(conn)->tasks->all, node)

static inline struct isert_task *isert_task_of(struct se_cmd *se_cmd)
{
	return container_of(se_cmd, struct isert_task, se_cmd);
}

static inline struct isert_task *isert_task_of_send(struct isert_send *send)
{
	return container_of(send, struct isert_task, send);
}

/* @states is a set of ISERT_TASK_BIT()s. */
static inline bool isert_task_in(const struct isert_task *task, unsigned int states)
{
	/* Pairs with isert_task_move(): a command is seen whole once it is gathering. */
	return states >> smp_load_acquire(&task->state) & 1;
}

/* Every change of a task's state. Those of a command that others can find need tasks->lock. */
static inline void isert_task_move(struct isert_task *task, enum isert_task_state state)
{
	WARN_ON_ONCE(!isert_task_in(task, isert_task_sources(state)));
	if (IS_ENABLED(CONFIG_LOCKDEP) && isert_task_in(task, ISERT_TASK_UNANSWERED))
		lockdep_assert_held(&task->conn->tasks->lock);
	/* Pairs with isert_task_in(). */
	smp_store_release(&task->state, state);
}

static inline bool isert_task_aborted(const struct isert_task *task)
{
	return READ_ONCE(task->se_cmd.transport_state) & CMD_T_ABORTED;
}

/* Whether the initiator sends data for this command. */
static inline bool isert_task_has_data_out(const struct isert_task *task)
{
	return task->se_cmd.data_direction == DMA_TO_DEVICE && task->expected_len;
}

static inline bool isert_task_is_read_or_write(const struct isert_task *task)
{
	return (task->se_cmd.se_cmd_flags & (SCF_SCSI_DATA_CDB | SCF_COMPARE_AND_WRITE)) ==
	       SCF_SCSI_DATA_CDB;
}

static inline bool isert_task_older_than(const struct isert_task *task, unsigned long age)
{
	return time_is_before_eq_jiffies(task->arrival + age);
}

/* Whether the budget has yet to grant it memory. */
static inline bool isert_task_awaits_grant(const struct isert_task *task)
{
	return isert_claim_state(&task->claim) == ISERT_CLAIM_WAITING;
}

static inline u32 isert_tasks_active(const struct isert_conn *conn)
{
	return atomic_read(&conn->tasks->active) & ~ISERT_TASKS_AWAITED;
}

/* Undoes isert_tasks_allow_extra(). */
static inline void isert_tasks_end_extra(struct isert_conn *conn)
{
	atomic_dec(&conn->tasks->allowance);
}

void isert_task_free(struct isert_task *task);

static inline void isert_task_hold(struct isert_task *task)
{
	atomic_inc(&task->refs);
}

/* In process context, without tasks->lock. */
static inline void isert_task_put(struct isert_task *task)
{
	if (atomic_dec_and_test(&task->refs))
		isert_task_free(task);
}

int isert_task_cache_init(void);
void isert_task_cache_exit(void);
void isert_tasks_init(struct isert_tasks *tasks);
size_t isert_tasks_cost(u32 window);
int isert_tasks_start(struct isert_conn *conn);
bool isert_tasks_allow_extra(struct isert_conn *conn, enum isert_rank rank);
bool isert_task_alloc_text(struct isert_task *task);
struct isert_task *isert_task_get(struct isert_conn *conn);
void isert_task_sent(struct isert_conn *conn, struct isert_send *send);
void isert_tasks_wait(struct isert_conn *conn);
void isert_tasks_free(struct isert_tasks *tasks);

#endif /* ISERT_TASK_H */
