// SPDX-License-Identifier: GPL-2.0
/*
 * Says in the log when a backstore keeps a command for too long, and when that is over. It is
 * the backstore that is watched: sessions come and go meanwhile, as their initiators give up.
 */
#include <linux/moduleparam.h>

#include "task/stall.h"

static unsigned int stall_seconds = 10;
module_param(stall_seconds, uint, 0644);
MODULE_PARM_DESC(stall_seconds, "Report a backend that keeps a command so long (default 10, 0: never)");

struct isert_stall_search {
	struct isert_stall_watch *watch;
	bool found;
};

/* Under tasks->lock. */
bool isert_task_is_stalled(const struct isert_task *task)
{
	s64 limit = (s64)READ_ONCE(stall_seconds) * NSEC_PER_SEC;

	return limit && task->state == ISERT_TASK_EXECUTING &&
	       (s64)(local_clock() - task->times.started) >= limit;
}

static void isert_stall_note(struct isert_task *task, void *data)
{
	struct isert_stall_search *search = data;
	struct isert_stall_watch *watch = search->watch;

	if (search->found || !isert_task_is_stalled(task))
		return;
	search->found = true;
	if (watch->stalled)
		return;
	watch->since_ns = task->times.started;
	watch->lun = task->nexus->lun;
	strscpy(watch->target_name, task->conn->params.target_name, sizeof(watch->target_name));
}

static void isert_stall_report(struct isert_stall_watch *watch, bool stalled)
{
	u32 seconds = div_u64(local_clock() - watch->since_ns, NSEC_PER_SEC);

	if (stalled && !watch->stalled)
		pr_warn("%s: LUN %llu of %s: stalled: the backend has had a command for %u s\n",
			watch->name, watch->lun, watch->target_name, seconds);
	else if (!stalled && watch->stalled)
		pr_info("%s: LUN %llu of %s: recovered after %u s\n", watch->name, watch->lun,
			watch->target_name, seconds);
	watch->stalled = stalled;
}

static void isert_stall_work(struct work_struct *work)
{
	struct isert_stall_watch *watch = container_of(work, struct isert_stall_watch, work.work);
	struct isert_stall_search search = { .watch = watch };

	isert_task_set_visit(watch->set, isert_stall_note, &search);
	isert_stall_report(watch, search.found);
	queue_delayed_work(isert_slow_wq, &watch->work, round_jiffies_relative(HZ));
}

/* @watch starts zeroed. */
void isert_stall_watch_start(struct isert_stall_watch *watch, struct isert_task_set *set,
			     const char *name)
{
	watch->set = set;
	watch->name = name;
	INIT_DELAYED_WORK(&watch->work, isert_stall_work);
	queue_delayed_work(isert_slow_wq, &watch->work, round_jiffies_relative(HZ));
}

/* The backstore has no command left. */
void isert_stall_watch_stop(struct isert_stall_watch *watch)
{
	cancel_delayed_work_sync(&watch->work);
	isert_stall_report(watch, false);
}
