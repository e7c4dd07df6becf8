// SPDX-License-Identifier: GPL-2.0
/* isertctl check, for the sessions of the moment: their depth, their LUNs and their memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "check.h"
#include "losses.h"
#include "report.h"
#include "table.h"

#define FLAPPING_LOSSES	3
#define NAMED_WAITERS	3

static void check_window(const char *id)
{
	long long depth = read_number(CONNECTIONS_DIR "/%s/queue_depth", id);
	long long window = read_number(CONNECTIONS_DIR "/%s/window", id);
	char device[TEXT_SIZE], initiator[TEXT_SIZE];

	if (window <= 0 || window >= depth)
		return;
	read_text(device, CONNECTIONS_DIR "/%s/device", id);
	read_text(initiator, CONNECTIONS_DIR "/%s/initiator_name", id);
	advise(report(STATUS_WARNING, "queue-depth",
		      "%s serves only %lld of the %lld commands allowed to %s", device, window,
		      depth, initiator),
	       "its receive queue is too small for more: lower the ACL's cmdsn_depth to %lld, or add a session",
	       window);
}

static bool waits_for(const char *entry, const char *backstore)
{
	char name[TEXT_SIZE];

	return read_number(LUNS_DIR "/%s/commands_active", entry) > 0 &&
	       read_text(name, LUNS_DIR "/%s/backstore", entry) && !strcmp(name, backstore);
}

/* Names the first few initiators that have commands for it. Returns the age of the oldest. */
static long long describe_waiters(const char *backstore, FILE *text)
{
	char named[NAMED_WAITERS + 1][TEXT_SIZE];
	DEFINE_LISTING(luns, LUNS_DIR);
	long long oldest = 0;
	int count = 0, known;

	while (listing_next(&luns)) {
		long long age = read_number(LUNS_DIR "/%s/oldest_us", luns.name);

		if (!waits_for(luns.name, backstore))
			continue;
		oldest = age > oldest ? age : oldest;
		if (count > NAMED_WAITERS)
			continue;
		read_text(named[count], CONNECTIONS_DIR "/%lld/initiator_name",
			  read_number(LUNS_DIR "/%s/connection", luns.name));
		for (known = 0; strcmp(named[known], named[count]);)
			known++;
		if (known == count++)
			fprintf(text, "%s%s", known ? ", " : "",
				known < NAMED_WAITERS ? named[known] : "and others");
		else
			count--;
	}
	return oldest;
}

static void report_stall(const char *entry, const char *backstore)
{
	long long id = read_number(LUNS_DIR "/%s/connection", entry), oldest;
	char target[TEXT_SIZE], age[16], *waiters;
	size_t len;
	FILE *text = must(open_memstream(&waiters, &len));

	oldest = describe_waiters(backstore, text);
	fclose(text);
	read_text(target, CONNECTIONS_DIR "/%lld/target_name", id);
	advise(report(STATUS_ERROR, "lun-stalled",
		      "%s, LUN %lld of %s, has kept a command for %s; waiting: %s", backstore,
		      read_number(LUNS_DIR "/%s/lun", entry), target,
		      format_microseconds(age, oldest), waiters),
	       "look at the disk or file under it ('targetcli ls /backstores', dmesg); 'isertctl list luns' shows all who wait");
	free(waiters);
}

/* Once for each backstore. */
static void check_stalls(void)
{
	DEFINE_LISTING(luns, LUNS_DIR);
	char (*stalled)[TEXT_SIZE] = must(calloc(luns.count + 1, TEXT_SIZE));
	int count = 0, known;

	while (listing_next(&luns)) {
		if (read_number(LUNS_DIR "/%s/commands_stalled", luns.name) < 1)
			continue;
		read_text(stalled[count], LUNS_DIR "/%s/backstore", luns.name);
		for (known = 0; strcmp(stalled[known], stalled[count]);)
			known++;
		if (known == count)
			report_stall(luns.name, stalled[count++]);
	}
	free(stalled);
}

static void check_flapping(void)
{
	size_t count;
	struct loser *losers = losers_read(&count);

	for (struct loser *loser = losers; loser < losers + count; loser++)
		if (loser->losses >= FLAPPING_LOSSES)
			advise(report(STATUS_WARNING, "flapping",
				      "%s has lost its connection %d times in %d minutes, last from %s: %s",
				      loser->initiator, loser->losses, RECENT_MINUTES, loser->peer,
				      loser->reason),
			       "see 'isertctl list history -o +peer,reason', and that host's log and link; two hosts with one initiator name replace each other");
	free(losers);
}

static void check_memory(void)
{
	long long waiting = read_number(MEMORY_DIR "/waiting");
	long long limit = read_number(MEMORY_DIR "/limit_bytes");
	long long reserved = read_number(MEMORY_DIR "/reserved_bytes");
	char limit_text[16], reserved_text[16];

	/* At three quarters the module refuses connections. */
	if (waiting > 0 || (limit > 0 && reserved > limit / 3 * 2))
		advise(report(STATUS_WARNING, "memory-limit",
			      "memory is at its limit of %s: connections hold %s, and %lld commands wait",
			      format_bytes(limit_text, limit),
			      format_bytes(reserved_text, reserved), waiting),
		       "raise /sys/module/ib_isert/parameters/max_memory_mib, unless a stalled LUN holds the memory");
}

void check_sessions(void)
{
	DEFINE_LISTING(ids, CONNECTIONS_DIR);

	while (listing_next(&ids))
		check_window(ids.name);
	check_stalls();
	check_flapping();
	check_memory();
}
