/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_LIO_H
#define ISERTCTL_LIO_H

#include <limits.h>

#include "network.h"

/* A portal group in configfs. */
struct group {
	char dir[PATH_MAX];
	/* Its path in targetcli. */
	char name[3 * TEXT_SIZE];
};

void groups_visit(void (*visit)(const struct group *group));
bool group_has_iser(const struct group *group, const char *portal);
bool portal_read(char text[TEXT_SIZE], const struct endpoint *endpoint, const char *file);

#endif /* ISERTCTL_LIO_H */
