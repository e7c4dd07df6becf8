/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a session's commands for one LUN have taken, and how they ended. Under tasks->lock.
 *
 * A response's completion usually raises no interrupt (see cq.c), so its time is unknown.
 * The fabric is therefore timed for a sample of the commands, whose completions are awaited.
 */
#ifndef ISERT_TALLY_H
#define ISERT_TALLY_H

#include <linux/sched/clock.h>

#include "task/task.h"

enum isert_kind {
	ISERT_READS,
	ISERT_WRITES,
	ISERT_OTHERS,
	ISERT_KINDS,
};

enum isert_stage {
	ISERT_STAGE_TOTAL,		/* from the arrival until the response is ready */
	ISERT_STAGE_WAITING,
	ISERT_STAGE_BACKEND,
	ISERT_STAGE_FABRIC,		/* fetching the data, and delivering the response */
	ISERT_STAGES,
};

/* Bucket n counts times below 2^(n + ISERT_BUCKET_SHIFT) ns. The last has all from 34 s on. */
#define ISERT_BUCKET_SHIFT	10
#define ISERT_BUCKETS		27

/* Between two samples of one kind. */
#define ISERT_SAMPLE_PERIOD	(HZ / 10)

struct isert_histogram {
	u64 sum_ns;
	u64 buckets[ISERT_BUCKETS];
};

struct isert_kind_tally {
	u64 bytes;
	u64 failed;
	unsigned long sample_time;	/* of the last, in jiffies; without the lock */
	struct isert_histogram stages[ISERT_STAGES];
};

struct isert_tally {
	struct isert_kind_tally kinds[ISERT_KINDS];
	u64 aborts;			/* these two are the receive context's */
	u64 resets;
};

static inline struct isert_kind_tally *isert_tally_of(struct isert_tally *tally,
						      const struct isert_task *task)
{
	if (unlikely(!isert_task_is_read_or_write(task)))
		return &tally->kinds[ISERT_OTHERS];
	return &tally->kinds[task->se_cmd.data_direction == DMA_TO_DEVICE ? ISERT_WRITES :
									    ISERT_READS];
}

static inline void isert_histogram_add(struct isert_histogram *histogram, s64 ns)
{
	/* The clocks of two CPUs may differ a little. */
	ns = max(ns, 0LL);
	histogram->sum_ns += ns;
	histogram->buckets[min_t(u32, __fls(ns >> (ISERT_BUCKET_SHIFT - 1) | 1),
				 ISERT_BUCKETS - 1)]++;
}

/* Whether this command is to be the next sample. Two at once do no harm. */
static inline bool isert_tally_wants_sample(struct isert_kind_tally *tally)
{
	if (likely(jiffies - READ_ONCE(tally->sample_time) < ISERT_SAMPLE_PERIOD))
		return false;
	WRITE_ONCE(tally->sample_time, jiffies);
	return true;
}

void isert_tally_failure(struct isert_kind_tally *tally, const struct isert_task *task);
void isert_tally_cancelled(struct isert_kind_tally *tally, const struct isert_task *task);

/* For a command that has its outcome, and is about to be answered. */
static inline void isert_tally_command(struct isert_kind_tally *tally,
				       const struct isert_task *task)
{
	const struct isert_times *times = &task->times;

	if (likely(task->se_cmd.scsi_status == SAM_STAT_GOOD && !task->silenced))
		tally->bytes += task->se_cmd.data_length;
	else
		isert_tally_failure(tally, task);

	if (unlikely(task->state != ISERT_TASK_EXECUTING)) {
		isert_tally_cancelled(tally, task);
		return;
	}
	isert_histogram_add(&tally->stages[ISERT_STAGE_TOTAL], times->finished - times->arrived);
	isert_histogram_add(&tally->stages[ISERT_STAGE_WAITING],
			    times->started - times->arrived - times->fetching);
	isert_histogram_add(&tally->stages[ISERT_STAGE_BACKEND], times->finished - times->started);
}

#endif /* ISERT_TALLY_H */
