// SPDX-License-Identifier: GPL-2.0
/* isertctl: shows and checks the iSER target, ends its sessions, and swaps its module. */
#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"

#define SHORT_OPTIONS	"JbHo:S:d:n:i:p:t:Ns:hV"

static const char usage[] =
	"Usage: isertctl [OPTION...] COMMAND\n"
	"\n"
	"Commands:\n"
	"  list [SUBJECT]       show portals, connections, luns, history or memory\n"
	"  top [luns]           show load and latency as they change\n"
	"  check                find what is wrong, and say how to mend it\n"
	"  metrics              print all figures for Prometheus\n"
	"  disconnect [ID...]   ask initiators to log out, and close those that do not\n"
	"  reload               swap the loaded module for the installed one\n"
	"\n"
	"Options:\n"
	"  -J, --json            list, top, check: print JSON\n"
	"  -b, --bytes           list, top: print sizes and times as plain numbers\n"
	"  -H, --noheadings      list, top: print no headings\n"
	"  -o, --output COLUMNS  list, top: these columns; list: also +more, or all\n"
	"  -S, --sort COLUMN     top: sort by this column (default iops)\n"
	"  -d, --delay SECONDS   top: the time between samples (default 1)\n"
	"  -n, --iterations N    top: print so many samples, and end\n"
	"  -i, --initiator NAME  disconnect: the sessions of this initiator\n"
	"  -p, --portal ADDRESS  disconnect: those through this portal or address\n"
	"  -t, --timeout SECONDS disconnect: the time to log out (default 10)\n"
	"  -N, --now             disconnect: close at once\n"
	"  -s, --sysroot DIR     read DIR/sys, not /sys\n"
	"  -h, --help            print this help\n"
	"  -V, --version         print the version\n"
	"\n"
	"Exit status: 0 all is well, 1 warnings, 2 errors, 3 isertctl itself failed.";

static const struct option long_options[] = {
	{ "json", no_argument, NULL, 'J' },
	{ "bytes", no_argument, NULL, 'b' },
	{ "noheadings", no_argument, NULL, 'H' },
	{ "output", required_argument, NULL, 'o' },
	{ "delay", required_argument, NULL, 'd' },
	{ "iterations", required_argument, NULL, 'n' },
	{ "sort", required_argument, NULL, 'S' },
	{ "initiator", required_argument, NULL, 'i' },
	{ "portal", required_argument, NULL, 'p' },
	{ "timeout", required_argument, NULL, 't' },
	{ "now", no_argument, NULL, 'N' },
	{ "sysroot", required_argument, NULL, 's' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static const struct command {
	const char *name;
	enum status (*run)(const struct options *options);
	/* The letters of its options. */
	const char *takes;
	int max_operands;
	bool needs_module;
} commands[] = {
	{ "list", list_command, "sJbHo", .max_operands = 1, .needs_module = true },
	{ "top", top_command, "sJbHoSdn", .max_operands = 1, .needs_module = true },
	{ "check", check_command, "sJ", .needs_module = false },
	{ "metrics", metrics_command, "s", .needs_module = false },
	{ "disconnect", disconnect_command, "siptN", .max_operands = INT_MAX,
	  .needs_module = true },
	{ "reload", reload_command, "", .needs_module = false },
};

struct arguments {
	struct options options;
	const char *root;
	bool given[128];
};

static double parse_seconds(const char *text, const char *option, double least, double most)
{
	char *end;
	double seconds = strtod(text, &end);

	if ((*end && strcmp(end, "s")) || !(seconds >= least && seconds <= most))
		errx(STATUS_FAILED, "--%s takes %g to %g seconds, not '%s'", option, least, most,
		     text);
	return seconds;
}

static void take_option(struct arguments *arguments, int letter)
{
	struct options *options = &arguments->options;

	switch (letter) {
	case 'J':
		options->json = true;
		break;
	case 'b':
		options->bytes = true;
		break;
	case 'H':
		options->no_headings = true;
		break;
	case 'o':
		options->columns = optarg;
		break;
	case 'd':
		options->delay = parse_seconds(optarg, "delay", 0.01, 86400);
		break;
	case 'n':
		if (parse_number(optarg) < 1)
			errx(STATUS_FAILED, "--iterations takes a number from 1, not '%s'", optarg);
		options->iterations = parse_number(optarg);
		break;
	case 'S':
		options->sort = optarg;
		break;
	case 'i':
		options->initiator = optarg;
		break;
	case 'p':
		options->portal = optarg;
		break;
	case 't':
		options->timeout = parse_seconds(optarg, "timeout", 1, USHRT_MAX) + 0.5;
		break;
	case 'N':
		options->timeout = 0;
		break;
	case 's':
		arguments->root = optarg;
		break;
	case 'h':
	case 'V':
		puts(letter == 'h' ? usage : "isertctl " VERSION);
		exit(STATUS_OK);
	default:
		errx(STATUS_FAILED, "see 'isertctl --help'");
	}
	arguments->given[letter] = true;
}

static const struct command *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		if (!strcasecmp(name, commands[i].name))
			return &commands[i];
	errx(STATUS_FAILED,
	     "unknown command '%s': choose list, top, check, metrics, disconnect or reload", name);
}

static const struct command *parse(struct arguments *arguments, int argc, char **argv)
{
	const struct command *command;
	int letter;

	while ((letter = getopt_long(argc, argv, SHORT_OPTIONS, long_options, NULL)) != -1)
		take_option(arguments, letter);
	if (optind == argc) {
		fprintf(stderr, "%s\n", usage);
		exit(STATUS_FAILED);
	}
	if (!strcasecmp(argv[optind], "help"))
		take_option(arguments, 'h');

	command = find_command(argv[optind++]);
	arguments->options.operands = &argv[optind];
	if (argc - optind > command->max_operands)
		errx(STATUS_FAILED, "%s takes no argument '%s'", command->name,
		     argv[optind + command->max_operands]);

	for (const struct option *option = long_options; option->name; option++)
		if (arguments->given[option->val] && !strchr(command->takes, option->val))
			errx(STATUS_FAILED, "%s takes no --%s", command->name, option->name);
	return command;
}

int main(int argc, char **argv)
{
	struct arguments arguments = { .options = { .delay = 1, .timeout = 10 }, .root = "/" };
	const struct command *command = parse(&arguments, argc, argv);
	enum status status;

	if (chdir(arguments.root))
		err(STATUS_FAILED, "%s", arguments.root);
	if (command->needs_module && module_problem())
		errx(STATUS_FAILED, "%s; see 'isertctl check'", module_problem());

	status = command->run(&arguments.options);
	if (fflush(stdout) || ferror(stdout))
		err(STATUS_FAILED, "cannot write the output");
	return status;
}
