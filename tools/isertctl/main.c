// SPDX-License-Identifier: GPL-2.0
/* isertctl: shows and checks the iSER target. It changes nothing. */
#include <err.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "files.h"

static const char usage[] =
	"Usage: isertctl [OPTION...] COMMAND\n"
	"\n"
	"Commands:\n"
	"  list [portals|connections]  show the portals and the connections\n"
	"  top                         show IOPS, throughput and queue use as they change\n"
	"  check                       find what is wrong, and say how to mend it\n"
	"\n"
	"Options:\n"
	"  -J, --json            print JSON\n"
	"  -b, --bytes           list, top: print sizes in bytes\n"
	"  -H, --noheadings      list, top: print no headings\n"
	"  -o, --output COLUMNS  list: these columns, +more than usual, or all\n"
	"  -d, --delay SECONDS   top: the time between samples (default 1)\n"
	"  -n, --iterations N    top: print so many samples, and end\n"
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
	{ "sysroot", required_argument, NULL, 's' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, 'V' },
	{}
};

static const struct command {
	const char *name;
	enum status (*run)(const struct options *options);
	/* The letters of the options that only some commands take. */
	const char *takes;
	bool has_subject;
	bool needs_module;
} commands[] = {
	{ "list", list_command, "bHo", .has_subject = true, .needs_module = true },
	{ "top", top_command, "bHdn", .needs_module = true },
	{ "check", check_command, "", .needs_module = false },
};

struct arguments {
	struct options options;
	const char *root;
	bool given[128];
};

static double parse_delay(const char *text)
{
	char *end;
	double delay = strtod(text, &end);

	if ((*end && strcmp(end, "s")) || !(delay >= 0.01 && delay <= 86400))
		errx(STATUS_FAILED, "--delay takes 0.01 to 86400 seconds, not '%s'", text);
	return delay;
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
		options->delay = parse_delay(optarg);
		break;
	case 'n':
		if (parse_number(optarg) < 1)
			errx(STATUS_FAILED, "--iterations takes a number from 1, not '%s'", optarg);
		options->iterations = parse_number(optarg);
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
	errx(STATUS_FAILED, "unknown command '%s': choose list, top or check", name);
}

static const struct command *parse(struct arguments *arguments, int argc, char **argv)
{
	const struct command *command;
	int letter;

	while ((letter = getopt_long(argc, argv, "JbHo:d:n:s:hV", long_options, NULL)) != -1)
		take_option(arguments, letter);
	if (optind == argc) {
		fprintf(stderr, "%s\n", usage);
		exit(STATUS_FAILED);
	}
	if (!strcasecmp(argv[optind], "help"))
		take_option(arguments, 'h');

	command = find_command(argv[optind++]);
	if (command->has_subject && optind < argc)
		arguments->options.subject = argv[optind++];
	if (optind < argc)
		errx(STATUS_FAILED, "%s takes no argument '%s'", command->name, argv[optind]);

	for (const struct option *option = long_options; option->name; option++)
		if (arguments->given[option->val] && !strchr("Js", option->val) &&
		    !strchr(command->takes, option->val))
			errx(STATUS_FAILED, "%s takes no --%s", command->name, option->name);
	return command;
}

int main(int argc, char **argv)
{
	struct arguments arguments = { .options.delay = 1, .root = "/" };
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
