/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERT_WORKER_H
#define ISERT_WORKER_H

#include "task/task.h"

/* Long commands have workers of their own, so that they cannot keep reads and writes waiting. */
enum isert_lane_kind {
	ISERT_LANE_DATA,
	ISERT_LANE_OTHER,
	ISERT_LANE_KINDS,
};

/* What a backend does in the thread that gives it a command. */
struct isert_backend_traits {
	bool sleeps;			/* as a rule, and not just when its queue is full */
	bool copies;			/* it moves the data with the CPU */
};

/* The workers of all sessions for one backstore and kind of command. */
struct isert_crew {
	struct workqueue_struct *wq;
	atomic_t __percpu *running;	/* asleep in the backend, for all but one */
	struct isert_backend_traits traits;
	/* Under the host's lock for grants. */
	u32 grants;
	struct list_head starved;	/* lanes that wait for a grant, in turn */
};

struct isert_worker {
	struct work_struct work;
	struct isert_lane *lane;
	struct isert_worker *sibling;
	struct isert_worker *next_idle;
	bool is_spare;
	bool has_grant;
};

/* One session's commands for a crew. Under tasks->lock. */
struct isert_lane {
	struct isert_conn *conn;
	struct isert_crew *crew;
	struct hlist_head queued;
	struct hlist_node *last;	/* of those, or NULL */
	u32 called;			/* workers that have yet to begin, but for a spare */
	bool has_spare;
	u32 busy;			/* workers that are not idle */
	u32 unshared_len;		/* copying queued since another CPU was last called */
	struct isert_worker *idle;
	struct list_head starved_node;	/* changed under the lock for grants too */
	struct isert_worker first;	/* heads the siblings; it needs no allocation */
};

int isert_crew_init(struct isert_crew *crew, struct workqueue_struct *wq,
		    struct isert_backend_traits traits);
void isert_crew_destroy(struct isert_crew *crew);
void isert_lane_init(struct isert_lane *lane, struct isert_conn *conn, struct isert_crew *crew);
void isert_lane_destroy(struct isert_lane *lane);
void isert_lane_staff(struct isert_lane *lane, const struct isert_task *task);

static inline void isert_lane_remove(struct isert_lane *lane, struct isert_task *task)
{
	struct hlist_node *node = &task->lane_node;

	if (node == lane->last)
		lane->last = node == lane->queued.first ? NULL :
			     container_of(node->pprev, struct hlist_node, next);
	__hlist_del(node);
}

/* What is queued from this CPU's pool forms a batch, since the worker runs only after that. */
static inline void isert_lane_queue(struct isert_lane *lane, struct isert_task *task)
{
	isert_task_move(task, ISERT_TASK_QUEUED);
	if (lane->last && likely(task->attribute != TCM_HEAD_TAG))
		hlist_add_behind(&task->lane_node, lane->last);
	else
		hlist_add_head(&task->lane_node, &lane->queued);
	if (!task->lane_node.next)
		lane->last = &task->lane_node;

	if (!lane->called || lane->crew->traits.copies)
		isert_lane_staff(lane, task);
}

#endif /* ISERT_WORKER_H */
