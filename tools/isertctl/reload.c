// SPDX-License-Identifier: GPL-2.0
/*
 * isertctl reload: replaces the loaded ib_isert with the installed one. All that can be checked
 * is checked first. From the first change on, every way out leads through restore().
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lio.h"
#include "module.h"

#define LOGOUT_SECONDS	3
#define UNLOAD_SECONDS	30
#define RETURN_SECONDS	20
#define POLL_US		20000

/* A portal of one group that has iSER. */
struct portal {
	struct portal *next;
	struct group group;
	char name[TEXT_SIZE];
	int namespace;		/* a descriptor of the one that it listens in */
	bool group_enabled;
};

static struct portal *portals;
static sigset_t interruptions;

static int open_namespace(const struct portal *portal)
{
	char number[TEXT_SIZE];
	struct endpoint endpoint;
	glob_t found;
	int fd = -1;

	/* The stock module knows only the first, and isertctl is taken to run there. */
	if (!endpoint_parse(&endpoint, portal->name) ||
	    !portal_read(number, &endpoint, "namespace") ||
	    parse_number(number) == namespace_number(OWN_NAMESPACE))
		return open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);

	glob("{/run/netns/*,/proc/[0-9]*/ns/net}", GLOB_BRACE, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && fd < 0; i++)
		if (namespace_number(found.gl_pathv[i]) == parse_number(number))
			fd = open(found.gl_pathv[i], O_RDONLY | O_CLOEXEC);
	globfree(&found);
	return fd;
}

static void note_portals(const struct group *group)
{
	DEFINE_LISTING(names, "%s/np", group->dir);

	while (listing_next(&names)) {
		struct portal *portal;

		if (!group_has_iser(group, names.name))
			continue;
		portal = must(calloc(1, sizeof(*portal)));
		portal->next = portals;
		portals = portal;
		portal->group = *group;
		portal->group_enabled = read_number("%s/enable", group->dir) == 1;
		snprintf(portal->name, sizeof(portal->name), "%s", names.name);
		portal->namespace = open_namespace(portal);
		if (portal->namespace < 0)
			errx(STATUS_ERROR,
			     "portal %s is in a network namespace that cannot be entered any more; nothing was changed",
			     portal->name);
	}
}

/* Its sessions could not end, so the module could not be unloaded. */
static void refuse_if_stalled(void)
{
	DEFINE_LISTING(luns, LUNS_DIR);

	while (listing_next(&luns))
		if (read_number(LUNS_DIR "/%s/commands_stalled", luns.name) > 0)
			errx(STATUS_ERROR,
			     "a LUN is stalled, as 'isertctl check' shows; nothing was changed");
}

/* They stay pending, so that no step and no program of ours is cut short. */
static void defer_interruptions(void)
{
	static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP };

	sigemptyset(&interruptions);
	for (size_t i = 0; i < ARRAY_SIZE(signals); i++)
		sigaddset(&interruptions, signals[i]);
	sigprocmask(SIG_BLOCK, &interruptions, NULL);
	signal(SIGPIPE, SIG_IGN);
}

/* Returns false if we have been interrupted. */
static bool nap(void)
{
	return sigtimedwait(&interruptions, NULL, &(struct timespec){ 0, POLL_US * 1000 }) < 0;
}

static bool set_iser(const struct portal *portal, bool on)
{
	if (write_number(on, "%s/np/%s/iser", portal->group.dir, portal->name))
		return true;
	warn("cannot %s iSER on portal %s of %s", on ? "enable" : "disable", portal->name,
	     portal->group.name);
	return false;
}

static bool set_enabled(const struct group *group, bool on)
{
	if (read_number("%s/enable", group->dir) == on || write_number(on, "%s/enable", group->dir))
		return true;
	warn("cannot %s %s", on ? "enable" : "disable", group->name);
	return false;
}

/* Returns false if the module cannot do that. */
static bool ask_for_logouts(void)
{
	DEFINE_LISTING(ids, CONNECTIONS_DIR);

	while (listing_next(&ids))
		write_number(LOGOUT_SECONDS, CONNECTIONS_DIR "/%s/disconnect", ids.name);
	return exists(HISTORY_DIR);
}

static bool stop_service(void)
{
	const struct portal *portal;

	/* LIO stacks a portal each time that iSER is enabled, and takes off one at a time. */
	for (portal = portals; portal; portal = portal->next)
		while (group_has_iser(&portal->group, portal->name))
			if (!set_iser(portal, false))
				return false;
	if (ask_for_logouts())
		return true;

	/* This ends the sessions over TCP as well. */
	for (portal = portals; portal; portal = portal->next)
		if (!set_enabled(&portal->group, false))
			return false;
	return true;
}

static bool unload(void)
{
	double deadline = monotonic_seconds() + UNLOAD_SECONDS;

	while (syscall(SYS_delete_module, "ib_isert", O_NONBLOCK)) {
		if (errno != EWOULDBLOCK || monotonic_seconds() > deadline) {
			warnx("cannot remove the module: %s",
			      errno != EWOULDBLOCK ? strerror(errno) :
			      "a session has not ended; a backend may have commands of it");
			return false;
		}
		if (!nap()) {
			warnx("interrupted");
			return false;
		}
	}
	return true;
}

/* Goes through all, whatever fails. */
static bool restore(void)
{
	int own = open(OWN_NAMESPACE, O_RDONLY | O_CLOEXEC);
	bool whole = true;

	for (const struct portal *portal = portals; portal; portal = portal->next) {
		if (portal->group_enabled)
			whole &= set_enabled(&portal->group, true);
		if (!group_has_iser(&portal->group, portal->name))
			whole &= !setns(portal->namespace, CLONE_NEWNET) && set_iser(portal, true);
		whole &= group_has_iser(&portal->group, portal->name);
	}
	setns(own, CLONE_NEWNET);
	close(own);
	return whole;
}

/* LIO holds either module once for each connection, and twice for each portal. */
static long long count_users(void)
{
	return read_number(MODULE_DIR "/refcnt");
}

static void report_pause(double start, long long users)
{
	double restored = monotonic_seconds();

	printf("iSER was off for %.1f s.\n", restored - start);
	fflush(stdout);
	while (count_users() < users && monotonic_seconds() < restored + RETURN_SECONDS && nap())
		;
	if (count_users() < users)
		printf("%lld connections have not come back yet.\n", users - count_users());
	else
		printf("The pause ended after %.1f s, with all connections back.\n",
		       monotonic_seconds() - start);
}

enum status reload_command(const struct options *options __attribute__((__unused__)))
{
	char installed[TEXT_SIZE], loaded[TEXT_SIZE];
	long long users = count_users();
	bool swapped, restored;
	double start;

	if (geteuid())
		errx(STATUS_FAILED, "reload needs root");
	if (!module_describe_installed(installed))
		errx(STATUS_ERROR, "no ib_isert is installed for this kernel; nothing was changed");
	if (exists(MODULE_DIR)) {
		module_check_loadable();
		refuse_if_stalled();
		groups_visit(note_portals);
	}

	defer_interruptions();
	start = monotonic_seconds();
	swapped = (!exists(MODULE_DIR) || (stop_service() && unload())) && module_load();
	restored = restore();

	if (!module_describe_loaded(loaded))
		errx(STATUS_ERROR, "no module could be loaded, so iSER is off; see dmesg");
	swapped &= !strcmp(loaded, installed);
	printf("%s: %s is loaded%s.\n", swapped && restored ? "Reloaded" : "Failed", loaded,
	       restored ? ", and all portals have iSER as before" :
			  ", but not all portals have iSER");
	if (portals && restored)
		report_pause(start, users);
	return swapped && restored ? STATUS_OK : STATUS_ERROR;
}
