/* SPDX-License-Identifier: GPL-2.0 */
#ifndef ISERTCTL_H
#define ISERTCTL_H

#include <stdbool.h>

#define ARRAY_SIZE(array)	(sizeof(array) / sizeof(*(array)))
#define __printf(fmt, first)	__attribute((format(printf, fmt, first)))

/* The exit statuses of a monitoring plug-in. */
enum status {
	STATUS_OK,
	STATUS_WARNING,
	STATUS_ERROR,
	STATUS_FAILED,
};

struct options {
	bool json;
	bool no_headings;
	bool bytes;
	const char *columns;
	const char *sort;
	const char *initiator;
	const char *portal;
	char **operands;		/* ends in NULL */
	double delay;
	unsigned long iterations;	/* 0: without end */
	long long timeout;		/* in seconds */
};

enum status list_command(const struct options *options);
enum status top_command(const struct options *options);
enum status check_command(const struct options *options);
enum status metrics_command(const struct options *options);
enum status disconnect_command(const struct options *options);
enum status reload_command(const struct options *options);

#endif /* ISERTCTL_H */
