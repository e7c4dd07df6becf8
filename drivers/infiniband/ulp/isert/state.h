/* SPDX-License-Identifier: GPL-2.0 */
/* The life of a connection. Pure logic: also tested in userspace. */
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

#endif /* ISERT_STATE_H */
