/* SPDX-License-Identifier: GPL-2.0 */
/* The lives of a connection and of a task. Pure logic: also tested in userspace. */
#ifndef ISERT_STATE_H
#define ISERT_STATE_H

#include <linux/atomic.h>
#include <linux/types.h>

enum isert_state {
	ISERT_CONNECTING,	/* accepted; the CM has not confirmed it */
	ISERT_CONNECTED,	/* waiting for a Login Request, or for LIO to take it */
	ISERT_LOGIN,		/* LIO is negotiating */
	ISERT_FULL_FEATURE,
	ISERT_CLOSING,		/* nothing more is posted; the QP is being drained */
	ISERT_CLOSED,		/* the adapter is done; the backend may still hold commands */
};

/*
 * States only move forward, and may be skipped. Of all the callers that ask for
 * one state, at most one is told true, and that one acts on the change.
 */
static inline bool isert_state_advance(atomic_t *state, enum isert_state next)
{
	int now = atomic_read(state);

	while (now < (int)next)
		if (atomic_try_cmpxchg(state, &now, next))
			return true;
	return false;
}

/* Documentation/design.rst has the moves as a table. */
enum isert_task_state {
	ISERT_TASK_FREE,
	ISERT_TASK_RECEIVED,	/* the receive context's; only a SCSI command goes further */
	ISERT_TASK_GATHERING,	/* its data is coming in, or waits for memory to come into */
	ISERT_TASK_HELD,	/* an older command must end first */
	ISERT_TASK_QUEUED,	/* it waits for a worker */
	ISERT_TASK_STARVED,	/* a read that could start, but waits for memory */
	ISERT_TASK_EXECUTING,	/* the target core's or the backend's: too late to cancel */
	ISERT_TASK_DISCARDING,	/* cancelled; its data and the core's outcome are to come */
	ISERT_TASK_DRAINING,	/* cancelled; only its data is to come */
	ISERT_TASK_CANCELLED,	/* cancelled; only the core's outcome is to come */
	ISERT_TASK_ANSWERED,	/* its status is queued, or there will be none */
};

#define ISERT_TASK_BIT(name)	(1U << ISERT_TASK_##name)

/* The states of a command that can still be kept from the backend. */
#define ISERT_TASK_UNSTARTED \
	(ISERT_TASK_BIT(GATHERING) | ISERT_TASK_BIT(HELD) | ISERT_TASK_BIT(QUEUED) | \
	 ISERT_TASK_BIT(STARVED))
/* Those of one that may yet read or change blocks. */
#define ISERT_TASK_LIVE		(ISERT_TASK_UNSTARTED | ISERT_TASK_BIT(EXECUTING))
/* Those in which other contexts than the receive context may look at it. */
#define ISERT_TASK_UNANSWERED \
	(ISERT_TASK_LIVE | ISERT_TASK_BIT(DISCARDING) | ISERT_TASK_BIT(DRAINING) | \
	 ISERT_TASK_BIT(CANCELLED))

/* The states from which a task may move to @state. */
static inline unsigned int isert_task_sources(enum isert_task_state state)
{
	switch (state) {
	case ISERT_TASK_FREE:
		return ISERT_TASK_BIT(RECEIVED) | ISERT_TASK_BIT(ANSWERED);
	case ISERT_TASK_RECEIVED:
		return ISERT_TASK_BIT(FREE);
	case ISERT_TASK_GATHERING:
		return ISERT_TASK_BIT(RECEIVED);
	case ISERT_TASK_HELD:
		return ISERT_TASK_BIT(GATHERING);
	case ISERT_TASK_QUEUED:
		return ISERT_TASK_BIT(GATHERING) | ISERT_TASK_BIT(HELD) | ISERT_TASK_BIT(STARVED);
	case ISERT_TASK_STARVED:
		return ISERT_TASK_BIT(EXECUTING);
	case ISERT_TASK_EXECUTING:
		return ISERT_TASK_BIT(QUEUED);
	case ISERT_TASK_DISCARDING:
		return ISERT_TASK_BIT(RECEIVED) | ISERT_TASK_BIT(GATHERING);
	case ISERT_TASK_DRAINING:
		return ISERT_TASK_BIT(DISCARDING);
	case ISERT_TASK_CANCELLED:
		return ISERT_TASK_BIT(HELD) | ISERT_TASK_BIT(QUEUED) | ISERT_TASK_BIT(STARVED) |
		       ISERT_TASK_BIT(DISCARDING);
	case ISERT_TASK_ANSWERED:
		return ISERT_TASK_BIT(EXECUTING) | ISERT_TASK_BIT(DRAINING) |
		       ISERT_TASK_BIT(CANCELLED);
	}
	return 0;
}

#endif /* ISERT_STATE_H */
