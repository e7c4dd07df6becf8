/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_LOSSES_H
#define ISERTCTL_LOSSES_H

#include "files.h"

#define RECENT_MINUTES	10

/* A session that has lately lost its connection, other than by a logout or at our own wish. */
struct loser {
	char initiator[TEXT_SIZE];
	char target[TEXT_SIZE];
	char isid[TEXT_SIZE];
	char portal[TEXT_SIZE];
	int losses;
	char peer[TEXT_SIZE];		/* these two are of the last */
	char reason[TEXT_SIZE];
};

struct loser *losers_read(size_t *count);

#endif /* ISERTCTL_LOSSES_H */
