// SPDX-License-Identifier: GPL-2.0
/* Finds, in the module's history, the sessions that keep losing their connection. */
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "losses.h"

static bool is_recent_loss(const char *id)
{
	char state[TEXT_SIZE], cause[TEXT_SIZE];

	if (read_number(HISTORY_DIR "/%s/end_time", id) < time(NULL) - RECENT_MINUTES * 60)
		return false;
	read_text(state, HISTORY_DIR "/%s/state", id);
	read_text(cause, HISTORY_DIR "/%s/cause", id);
	return !strcmp(state, "ended") && strcmp(cause, "logout") &&
	       strcmp(cause, "administrator") && strcmp(cause, "address");
}

/* Returns an array to be freed. */
struct loser *losers_read(size_t *count)
{
	DEFINE_LISTING(ids, HISTORY_DIR);
	struct loser *losers = must(calloc(ids.count + 1, sizeof(*losers)));

	for (*count = 0; listing_next(&ids);) {
		struct loser found = {}, *loser = losers;

		if (!is_recent_loss(ids.name))
			continue;
		read_text(found.initiator, HISTORY_DIR "/%s/initiator_name", ids.name);
		read_text(found.target, HISTORY_DIR "/%s/target_name", ids.name);
		read_text(found.isid, HISTORY_DIR "/%s/isid", ids.name);
		read_text(found.portal, HISTORY_DIR "/%s/portal", ids.name);

		while (loser < losers + *count &&
		       memcmp(loser, &found, offsetof(struct loser, losses)))
			loser++;
		if (loser == losers + *count)
			losers[(*count)++] = found;
		loser->losses++;
		read_text(loser->peer, HISTORY_DIR "/%s/peer_address", ids.name);
		read_text(loser->reason, HISTORY_DIR "/%s/reason", ids.name);
	}
	return losers;
}
