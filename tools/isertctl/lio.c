// SPDX-License-Identifier: GPL-2.0
/* LIO's portal groups and portals. */
#include <stdio.h>
#include <string.h>

#include "lio.h"

#define TARGETS_DIR	"sys/kernel/config/target/iscsi"
#define GROUP_PREFIX	"tpgt_"

void groups_visit(void (*visit)(const struct group *group))
{
	DEFINE_LISTING(targets, TARGETS_DIR);
	struct group group;

	while (listing_next(&targets)) {
		DEFINE_LISTING(entries, TARGETS_DIR "/%s", targets.name);

		while (listing_next(&entries)) {
			const char *target = targets.name, *entry = entries.name;

			if (strncmp(entry, GROUP_PREFIX, strlen(GROUP_PREFIX)))
				continue;
			snprintf(group.dir, sizeof(group.dir), TARGETS_DIR "/%s/%s", target, entry);
			snprintf(group.name, sizeof(group.name), "/iscsi/%s/tpg%s", target,
				 entry + strlen(GROUP_PREFIX));
			visit(&group);
		}
	}
}

bool group_has_iser(const struct group *group, const char *portal)
{
	return read_number("%s/np/%s/iser", group->dir, portal) == 1;
}

/* Reads a file of the module's. Its name for a portal is canonical, and configfs's is as typed. */
bool portal_read(char text[TEXT_SIZE], const struct endpoint *endpoint, const char *file)
{
	DEFINE_LISTING(all, PORTALS_DIR);
	struct endpoint other;

	*text = '\0';
	while (listing_next(&all))
		if (endpoint_parse(&other, all.name) && !memcmp(&other, endpoint, sizeof(other)))
			return read_text(text, PORTALS_DIR "/%s/%s", all.name, file);
	return false;
}
