// SPDX-License-Identifier: GPL-2.0
/* The findings of isertctl check: each once, errors first. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "files.h"
#include "report.h"
#include "table.h"

struct finding {
	struct finding *next;
	enum status severity;
	const char *code;
	char problem[4 * TEXT_SIZE];
	char fix[4 * TEXT_SIZE];
};

static struct finding *findings;

/* Portals share ports, and targets share portals, so a problem may be found many times. */
struct finding *report(enum status severity, const char *code, const char *problem, ...)
{
	struct finding found = { .severity = severity, .code = code }, **link;
	va_list args;

	va_start(args, problem);
	vsnprintf(found.problem, sizeof(found.problem), problem, args);
	va_end(args);
	make_printable(found.problem);

	for (link = &findings; *link; link = &(*link)->next) {
		if (strcmp((*link)->problem, found.problem))
			continue;
		if ((*link)->severity < severity)
			(*link)->severity = severity;
		return *link;
	}
	*link = must(malloc(sizeof(found)));
	**link = found;
	return *link;
}

void advise(struct finding *finding, const char *fix, ...)
{
	va_list args;

	va_start(args, fix);
	vsnprintf(finding->fix, sizeof(finding->fix), fix, args);
	va_end(args);
	make_printable(finding->fix);
}

static void print_finding(const struct finding *finding, struct table *json)
{
	const char *severity = finding->severity == STATUS_ERROR ? "error" : "warning";

	if (!json) {
		printf("%s: %s [%s]\n  fix: %s\n", severity, finding->problem, finding->code,
		       finding->fix);
		return;
	}
	table_add_text(json, severity);
	table_add_text(json, finding->code);
	table_add_text(json, finding->problem);
	table_add_text(json, finding->fix);
}

/* Prints and forgets the findings. Returns the worst severity. */
enum status report_finish(const struct options *options)
{
	static const struct column columns[] = {
		{ .key = "severity" }, { .key = "code" }, { .key = "problem" }, { .key = "fix" },
	};
	enum status worst = STATUS_OK;
	struct finding *finding;
	struct table table;
	char *text;

	table_init(&table, "findings", options);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		table_add_column(&table, &columns[i]);

	for (enum status severity = STATUS_ERROR; severity != STATUS_OK; severity--) {
		for (finding = findings; finding; finding = finding->next) {
			if (finding->severity != severity)
				continue;
			print_finding(finding, options->json ? &table : NULL);
			worst = worst ?: severity;
		}
	}
	text = table_finish(&table);
	if (options->json || !findings)
		puts(options->json ? text : "No problems found.");
	free(text);

	while ((finding = findings)) {
		findings = finding->next;
		free(finding);
	}
	return worst;
}
