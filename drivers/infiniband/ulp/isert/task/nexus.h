/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_NEXUS_H
#define ISERT_NEXUS_H

#include "task/tally.h"
#include "task/worker.h"

struct isert_backstore;
struct isert_gate;

/* All sessions' commands for one backstore, through whichever targets. */
struct isert_task_set {
	struct mutex lock;		/* guards @nexuses; taken outside tasks->lock */
	struct list_head nexuses;
};

/* One session's use of one LUN. Its commands are found among the connection's tasks. */
struct isert_nexus {
	struct isert_conn *conn;
	struct isert_backstore *backstore;
	struct isert_gate *gate;	/* the backstore's */
	u64 lun;
	atomic_t users;			/* tasks that point to it */
	struct isert_lane lanes[ISERT_LANE_KINDS];
	struct isert_bin bin;
	struct list_head set_node;
	struct hlist_node table_node;	/* luns.c */
	struct kobject kobj;		/* its last reference frees the nexus */
	struct isert_tally tally;
};

static inline void isert_nexus_get(struct isert_nexus *nexus)
{
	atomic_inc(&nexus->users);
}

static inline void isert_nexus_put(struct isert_nexus *nexus)
{
	atomic_dec_return_release(&nexus->users);
}

static inline struct isert_lane *isert_lane_of(const struct isert_task *task)
{
	if (likely(isert_task_is_read_or_write(task)))
		return &task->nexus->lanes[ISERT_LANE_DATA];
	return &task->nexus->lanes[ISERT_LANE_OTHER];
}

/* Gives back a command's buffers and its claim. */
static inline void isert_task_drop_data(struct isert_task *task, bool recycle)
{
	struct isert_bin *bin = &task->nexus->bin;

	isert_buffer_free(&task->data, bin, recycle);
	if (unlikely(task->layout != ISERT_LAYOUT_PLAIN)) {
		isert_buffer_free(&task->tuples, bin, true);
		isert_buffer_free(&task->wire, bin, true);
	}
	if (unlikely(isert_claim_state(&task->claim)))
		isert_claim_close(&bin->purse, &task->claim);
}

/* Has isert_task_answered() run the receive context. */
static inline void isert_task_watch(struct isert_task *task)
{
	lockdep_assert_held(&task->conn->tasks->lock);
	task->watched = true;
}

/* Its status is in the send queue, so whatever the receive context sends next will follow it. */
static inline void isert_task_answered(struct isert_task *task)
{
	isert_task_move(task, ISERT_TASK_ANSWERED);
	if (unlikely(task->watched)) {
		task->watched = false;
		isert_conn_kick_receiver(task->conn);
	}
}

void isert_task_set_init(struct isert_task_set *set);
void isert_task_set_visit(struct isert_task_set *set,
			  void (*visit)(struct isert_task *task, void *data), void *data);
void isert_nexus_attach(struct isert_nexus *nexus, struct isert_task_set *set,
			struct isert_crew *crews);
void isert_nexus_detach(struct isert_nexus *nexus, struct isert_task_set *set);
bool isert_nexus_is_idle(struct isert_nexus *nexus);
bool isert_nexus_is_slow(struct isert_nexus *nexus);
void isert_nexus_watch_all(struct isert_nexus *nexus);
bool isert_nexus_is_watched(struct isert_nexus *nexus, u32 cmd_sn);
bool isert_task_is_watched(struct isert_task *task);

void isert_task_cancel(struct isert_task *task);
void isert_task_abort(struct isert_task *task, bool with_status);
void isert_tasks_abort_unstarted(struct isert_conn *conn);
void isert_tasks_cancel_aborted(struct isert_conn *conn);
void isert_tasks_resume_starved(struct isert_conn *conn);

#endif /* ISERT_NEXUS_H */
