// SPDX-License-Identifier: GPL-2.0
/* isertctl disconnect: has the module end chosen connections, and says how each has ended. */
#include <ctype.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "network.h"

/* For the module's watchdog, and for an initiator to disconnect after its logout. */
#define SLACK_SECONDS	10
#define POLL_US		50000

static bool has_id(char **ids, const char *id)
{
	while (*ids && parse_number(*ids) != parse_number(id))
		ids++;
	return *ids;
}

/* iSCSI names ignore case, and a pasted one may have blanks around it. */
static bool has_initiator(const char *given, const char *id)
{
	char name[TEXT_SIZE];
	size_t len;

	while (isspace((unsigned char)*given))
		given++;
	for (len = strlen(given); len && isspace((unsigned char)given[len - 1]);)
		len--;
	read_text(name, CONNECTIONS_DIR "/%s/initiator_name", id);
	return len && len == strlen(name) && !strncasecmp(given, name, len);
}

/* By the portal that it came through, or by the address at which it reached a wildcard. */
static bool has_portal(const struct endpoint *given, const char *id)
{
	static const char *const files[] = { "portal", "local_address" };
	struct endpoint found;
	char text[TEXT_SIZE];

	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (read_text(text, CONNECTIONS_DIR "/%s/%s", id, files[i]) &&
		    endpoint_parse(&found, text) &&
		    IN6_ARE_ADDR_EQUAL(&found.address, &given->address) &&
		    (!given->port || given->port == found.port))
			return true;
	return false;
}

static void check_choice(const struct options *options, struct endpoint *portal)
{
	if (!options->operands[0] && !options->initiator && !options->portal)
		errx(STATUS_FAILED,
		     "disconnect needs an ID from 'isertctl list', --initiator or --portal");
	if (options->portal && !endpoint_parse(portal, options->portal))
		errx(STATUS_FAILED, "--portal takes an address, or one with a port, not '%s'",
		     options->portal);
	for (char **id = options->operands; *id; id++)
		if (!exists(CONNECTIONS_DIR "/%lld", parse_number(*id)))
			errx(STATUS_FAILED, "no connection has the ID '%s'; see 'isertctl list'",
			     *id);
}

/* Returns whether it has ended, and then says how. */
static bool report_end(const char *id)
{
	char state[TEXT_SIZE], name[TEXT_SIZE], reason[TEXT_SIZE];

	if (read_text(state, CONNECTIONS_DIR "/%s/state", id)) {
		if (strcmp(state, "closed") ||
		    read_number(CONNECTIONS_DIR "/%s/commands_active", id) < 1)
			return false;
		read_text(name, CONNECTIONS_DIR "/%s/initiator_name", id);
		strcpy(reason, "closed; a backend still has commands of it");
	} else {
		/* Its record follows within a moment. A discovery session gets none. */
		if (!exists(HISTORY_DIR "/%s/errors", id))
			usleep(POLL_US);
		read_text(name, HISTORY_DIR "/%s/initiator_name", id);
		read_text(reason, HISTORY_DIR "/%s/reason", id);
	}
	make_printable(name);
	make_printable(reason);
	printf("%s %s: %s\n", id, *name ? name : "-", *reason ? reason : "ended");
	return true;
}

static enum status await_ends(const char **ids, size_t count, long long timeout)
{
	double deadline = monotonic_seconds() + timeout + SLACK_SECONDS;

	while (count && monotonic_seconds() < deadline) {
		size_t left = 0;

		usleep(POLL_US);
		for (size_t n = 0; n < count; n++)
			if (!report_end(ids[n]))
				ids[left++] = ids[n];
		count = left;
		fflush(stdout);
	}
	for (size_t n = 0; n < count; n++)
		printf("%s: has not ended yet\n", ids[n]);
	return count ? STATUS_ERROR : STATUS_OK;
}

enum status disconnect_command(const struct options *options)
{
	DEFINE_LISTING(ids, CONNECTIONS_DIR);
	const char *chosen[ids.count + 1];
	struct endpoint portal;
	size_t count = 0;

	check_choice(options, &portal);
	while (listing_next(&ids)) {
		if ((options->operands[0] && !has_id(options->operands, ids.name)) ||
		    (options->initiator && !has_initiator(options->initiator, ids.name)) ||
		    (options->portal && !has_portal(&portal, ids.name)))
			continue;
		/* One that has ended by itself meanwhile is no failure. */
		if (!write_number(options->timeout, CONNECTIONS_DIR "/%s/disconnect", ids.name) &&
		    exists(CONNECTIONS_DIR "/%s/state", ids.name))
			err(STATUS_FAILED, "cannot disconnect %s%s", ids.name,
			    errno == ENOENT ? " (is the loaded module older than isertctl?)" : "");
		chosen[count++] = ids.name;
	}
	if (count)
		return await_ends(chosen, count, options->timeout);
	puts("No connection matches.");
	return STATUS_WARNING;
}
