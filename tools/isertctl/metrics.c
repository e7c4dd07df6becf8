// SPDX-License-Identifier: GPL-2.0
/*
 * isertctl metrics: Prometheus's text format. A session is labelled by what names it in iSCSI,
 * never by its connection, so its series go on when it connects again.
 */
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "losses.h"
#include "lun.h"

/* Holds six values with every byte escaped. */
#define LABELS_SIZE	(6 * (2 * TEXT_SIZE + 16))

/* Every second bucket from 16 us to 17 s keeps a thousand sessions to a bearable size. */
#define FIRST_BUCKET	4
#define BUCKET_STEP	2

/* A family with a file for each series. */
struct family {
	const char *name;
	const char *file;
	const char *help;
};

static const struct family memory_families[] = {
	{ "memory_limit_bytes", "limit_bytes", "The limit for all connections and commands." },
	{ "memory_used_bytes", "used_bytes", "What counts against the limit." },
	{ "memory_reserved_bytes", "reserved_bytes", "The part that connections have reserved." },
	{ "memory_waiting_commands", "waiting", "Commands that wait for memory." },
	{ "memory_waits_total", "waits", "Times that a command has waited for memory." },
};

static const struct family portal_families[] = {
	{ "portal_listening", "state", "Whether a login could arrive." },
	{ "portal_pending_logins", "pending_logins", "Connections that have not logged in." },
	{ "portal_logins_total", "logins", "Normal sessions that have logged in." },
	{ "portal_refusals_total", "refusals", "Connections that ended before their login." },
	{ "portal_disconnects_total", "disconnects", "Sessions that have ended." },
};

static const struct family session_families[] = {
	{ "session_commands_total", "commands", "SCSI commands accepted." },
	{ "session_errors_total", "errors", "Faults, whose causes are in the kernel's log." },
	{ "session_send_queue_waits_total", "send_queue_waits", "Waits for the send queue." },
	{ "session_memory_bytes", "memory_bytes", "The module's memory for the session." },
};

#define LUN_FAMILY(name, member, unit, help) { name, offsetof(struct lun, member), unit, help }

static const struct {
	const char *name;
	size_t offset;
	double unit;
	const char *help;
} lun_families[] = {
	LUN_FAMILY("lun_active_commands", active, 1, "Commands in hand."),
	LUN_FAMILY("lun_stalled_commands", stalled, 1, "Commands that are overdue at the backend."),
	LUN_FAMILY("lun_oldest_command_seconds", oldest_us, 0.000001, "The oldest one's age."),
	LUN_FAMILY("lun_read_bytes_total", tally.read_bytes, 1, "Bytes of successful reads."),
	LUN_FAMILY("lun_written_bytes_total", tally.write_bytes, 1, "Bytes of successful writes."),
	LUN_FAMILY("lun_aborts_total", tally.aborts, 1, "ABORT TASK requests."),
	LUN_FAMILY("lun_resets_total", tally.resets, 1, "LUN resets."),
};

/* A session, or one of its LUNs, and its labels. */
struct series {
	char *labels;
	long long connection;
	struct lun *lun;
};

struct series_list {
	struct series *all;
	size_t count;
};

static void print_family(const char *name, const char *type, const char *help)
{
	type = type ?: strstr(name, "_total") ? "counter" : "gauge";
	printf("# HELP isert_%s %s\n# TYPE isert_%s %s\n", name, help, name, type);
}

/* A negative value is of something that has just gone. */
static void print_value(const char *name, const char *labels, double value)
{
	if (value >= 0)
		printf("isert_%s%s%s%s %.15g\n", name, *labels ? "{" : "", labels,
		       *labels ? "}" : "", value);
}

static char *add_label(char labels[LABELS_SIZE], const char *name, const char *value)
{
	char *start = labels + strlen(labels);
	char *end = start + sprintf(start, "%s%s=\"", *labels ? "," : "", name);

	for (; *value; value++) {
		if (*value == '"' || *value == '\\')
			*end++ = '\\';
		*end++ = *value;
	}
	strcpy(end, "\"");
	make_printable(start);
	return labels;
}

static char *name_session(char labels[LABELS_SIZE], const char *initiator, const char *target,
			  const char *isid, const char *portal)
{
	*labels = '\0';
	add_label(labels, "initiator", initiator);
	add_label(labels, "target", target);
	add_label(labels, "isid", isid);
	return add_label(labels, "portal", portal);
}

/* Returns false unless the connection has a normal session. */
static bool name_connection(char labels[LABELS_SIZE], long long id)
{
	char initiator[TEXT_SIZE], target[TEXT_SIZE], isid[TEXT_SIZE], portal[TEXT_SIZE];

	read_text(initiator, CONNECTIONS_DIR "/%lld/initiator_name", id);
	read_text(target, CONNECTIONS_DIR "/%lld/target_name", id);
	read_text(isid, CONNECTIONS_DIR "/%lld/isid", id);
	if (!read_text(portal, CONNECTIONS_DIR "/%lld/portal", id) || !*target)
		return false;
	return name_session(labels, initiator, target, isid, portal);
}

static int by_labels_newest_first(const void *a, const void *b)
{
	const struct series *first = a, *second = b;

	return strcmp(first->labels, second->labels) ?:
	       (first->connection < second->connection) - (first->connection > second->connection);
}

/* A session's old connections stay while a backend has their commands, which must still show. */
static void merge_into_newest(struct series_list *list)
{
	size_t kept = 0;

	qsort(list->all, list->count, sizeof(*list->all), by_labels_newest_first);
	for (struct series *next = list->all; next < list->all + list->count; next++) {
		struct lun *newest;

		if (!kept || strcmp(list->all[kept - 1].labels, next->labels)) {
			list->all[kept++] = *next;
			continue;
		}
		free(next->labels);
		newest = list->all[kept - 1].lun;
		if (!newest)
			continue;
		newest->active += next->lun->active;
		newest->stalled += next->lun->stalled;
		if (newest->oldest_us < next->lun->oldest_us)
			newest->oldest_us = next->lun->oldest_us;
	}
	list->count = kept;
}

static void free_series(struct series_list *list)
{
	while (list->count)
		free(list->all[--list->count].labels);
	free(list->all);
}

/* From the file of that name, or from one for each cause after an underscore. */
static void print_portal_value(const struct family *family, const char *portal)
{
	DEFINE_LISTING(files, PORTALS_DIR "/%s", portal);

	while (listing_next(&files)) {
		char labels[LABELS_SIZE] = "", text[TEXT_SIZE];
		const char *suffix = files.name + strlen(family->file);

		if (!abbreviates(family->file, files.name) ||
		    !read_text(text, PORTALS_DIR "/%s/%s", portal, files.name))
			continue;
		add_label(labels, "portal", portal);
		if (*suffix)
			add_label(labels, "cause", suffix + 1);
		print_value(family->name, labels, strcmp(files.name, "state") ? parse_number(text) :
			    !strcmp(text, "listening"));
	}
}

static void print_portals(const struct family *family)
{
	DEFINE_LISTING(portals, PORTALS_DIR);

	print_family(family->name, NULL, family->help);
	while (listing_next(&portals))
		print_portal_value(family, portals.name);
}

static void print_session_info(const struct series *session)
{
	char labels[LABELS_SIZE], peer[TEXT_SIZE], device[TEXT_SIZE];

	read_text(peer, CONNECTIONS_DIR "/%lld/peer_address", session->connection);
	read_text(device, CONNECTIONS_DIR "/%lld/device", session->connection);
	/* The port changes with each connection. */
	if (strrchr(peer, ':'))
		*strrchr(peer, ':') = '\0';
	add_label(strcpy(labels, session->labels), "peer", peer);
	print_value("session_info", add_label(labels, "device", device), 1);
}

static void print_sessions(void)
{
	DEFINE_LISTING(ids, CONNECTIONS_DIR);
	struct series_list list = { must(calloc(ids.count + 1, sizeof(struct series))), 0 };
	char labels[LABELS_SIZE];

	while (listing_next(&ids)) {
		long long id = parse_number(ids.name);

		if (name_connection(labels, id))
			list.all[list.count++] = (struct series){ must(strdup(labels)), id, NULL };
	}
	merge_into_newest(&list);

	print_family("session_info", NULL, "Where a session comes from.");
	for (size_t n = 0; n < list.count; n++)
		print_session_info(&list.all[n]);
	for (size_t i = 0; i < ARRAY_SIZE(session_families); i++) {
		const struct family *family = &session_families[i];

		print_family(family->name, NULL, family->help);
		for (struct series *session = list.all; session < list.all + list.count; session++)
			print_value(family->name, session->labels,
				    read_number(CONNECTIONS_DIR "/%lld/%s", session->connection,
						family->file));
	}
	free_series(&list);
}

static void print_losses(void)
{
	char labels[LABELS_SIZE];
	size_t count;
	struct loser *losers = losers_read(&count);

	print_family("session_recent_losses", NULL, "Connections lost in the last ten minutes.");
	for (struct loser *loser = losers; loser < losers + count; loser++)
		print_value("session_recent_losses",
			    name_session(labels, loser->initiator, loser->target, loser->isid,
					 loser->portal), loser->losses);
	free(losers);
}

static void print_histogram(const char *labels, const struct histogram *histogram)
{
	static char bounds[BUCKETS][32];
	long long below = 0;

	for (int i = 0; i < BUCKETS - 1; i++) {
		below += histogram->buckets[i];
		if (i < FIRST_BUCKET || (i - FIRST_BUCKET) % BUCKET_STEP)
			continue;
		if (!*bounds[i])
			snprintf(bounds[i], sizeof(bounds[i]), "%.12g", bucket_end_ns(i) / 1e9);
		printf("isert_lun_latency_seconds_bucket{%s,le=\"%s\"} %lld\n", labels, bounds[i],
		       below);
	}
	printf("isert_lun_latency_seconds_bucket{%s,le=\"+Inf\"} %lld\n", labels, histogram->count);
	print_value("lun_latency_seconds_sum", labels, histogram->sum_ns / 1e9);
	print_value("lun_latency_seconds_count", labels, histogram->count);
}

static void print_by_kind(const struct series_list *list)
{
	const struct series *end = list->all + list->count, *each;
	char labels[LABELS_SIZE];

	print_family("lun_failures_total", NULL, "Commands that ended in an error.");
	for (each = list->all; each < end; each++)
		for (int kind = 0; kind < KINDS; kind++)
			print_value("lun_failures_total",
				    add_label(strcpy(labels, each->labels), "kind",
					      kind_names[kind]),
				    each->lun->tally.failures[kind]);

	print_family("lun_latency_seconds", "histogram", "The time of commands, by stage.");
	for (each = list->all; each < end; each++) {
		for (int i = 0; i < KINDS * STAGES; i++) {
			const struct histogram *stages = each->lun->tally.latency[i / STAGES];

			if (!stages[TOTAL].count)
				continue;
			add_label(strcpy(labels, each->labels), "kind", kind_names[i / STAGES]);
			print_histogram(add_label(labels, "stage", stage_names[i % STAGES]),
					&stages[i % STAGES]);
		}
	}
}

static void print_luns(void)
{
	size_t count;
	struct lun *luns = luns_read(&count);
	struct series_list list = { must(calloc(count + 1, sizeof(struct series))), 0 };
	char labels[LABELS_SIZE], number[32];

	for (struct lun *lun = luns; lun < luns + count; lun++) {
		if (!name_connection(labels, lun->connection))
			continue;
		snprintf(number, sizeof(number), "%lld", lun->number);
		add_label(add_label(labels, "lun", number), "backstore", lun->backstore);
		list.all[list.count++] = (struct series){
			must(strdup(labels)), lun->connection, lun
		};
	}
	merge_into_newest(&list);

	for (size_t i = 0; i < ARRAY_SIZE(lun_families); i++) {
		print_family(lun_families[i].name, NULL, lun_families[i].help);
		for (struct series *each = list.all; each < list.all + list.count; each++) {
			const long long *value = (void *)each->lun + lun_families[i].offset;

			print_value(lun_families[i].name, each->labels,
				    *value * lun_families[i].unit);
		}
	}
	print_by_kind(&list);
	free_series(&list);
	free(luns);
}

/* It succeeds without the module too, or a collector would go on serving the last figures. */
enum status metrics_command(const struct options *options __attribute__((__unused__)))
{
	char labels[LABELS_SIZE] = "", version[TEXT_SIZE];

	print_family("up", NULL, "Whether isert-ng is loaded.");
	print_value("up", "", !module_problem());
	if (module_problem())
		return STATUS_OK;

	read_text(version, MODULE_DIR "/version");
	print_family("build_info", NULL, "The version of the loaded module.");
	print_value("build_info", add_label(labels, "version", version), 1);
	for (size_t i = 0; i < ARRAY_SIZE(memory_families); i++) {
		const struct family *family = &memory_families[i];

		print_family(family->name, NULL, family->help);
		print_value(family->name, "", read_number(MEMORY_DIR "/%s", family->file));
	}
	for (size_t i = 0; i < ARRAY_SIZE(portal_families); i++)
		print_portals(&portal_families[i]);
	print_sessions();
	print_losses();
	print_luns();
	return STATUS_OK;
}
