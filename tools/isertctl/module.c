// SPDX-License-Identifier: GPL-2.0
/* The ib_isert that is loaded and the one that is installed. kmod's programs do the work. */
#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "module.h"

#define NAME	"ib_isert"

/* Returns all that the program prints, without the last newline, and whether it @succeeded. */
static char *capture(bool *succeeded, const char *const argv[])
{
	char *const environment[] = { "PATH=/usr/sbin:/usr/bin:/sbin:/bin", NULL };
	char path[PATH_MAX], *text = NULL;
	posix_spawn_file_actions_t actions;
	int ends[2], status = -1;
	size_t size = 0;
	FILE *output;
	ssize_t len;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		err(STATUS_FAILED, "pipe");
	snprintf(path, sizeof(path), "/sbin/%s", argv[0]);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (posix_spawn(&pid, path, &actions, NULL, (char **)argv, environment))
		pid = 0;
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);

	output = must(fdopen(ends[0], "r"));
	len = getdelim(&text, &size, '\0', output);
	fclose(output);
	if (pid)
		waitpid(pid, &status, 0);
	*succeeded = !status;
	text = must(text ?: malloc(1));
	text[len <= 0 ? 0 : len - (text[len - 1] == '\n')] = '\0';
	return text;
}

#define RUN(succeeded, ...) capture(succeeded, (const char *const[]){ __VA_ARGS__, NULL })

/* Of an installed module. */
static bool read_field(char *text, size_t size, const char *module, const char *field)
{
	char *root = must(get_current_dir_name()), *output;
	bool found;

	output = RUN(&found, "modinfo", "--basedir", strcmp(root, "/") ? root : "",
		     "--field", field, module);
	snprintf(text, size, "%s", found ? output : "");
	free(output);
	free(root);
	return found;
}

/* The kernel's own has no version, and OFED's one that says little. */
static void describe(char text[TEXT_SIZE], bool ours, const char *version)
{
	snprintf(text, TEXT_SIZE, "%s%.100s", ours ? "isert-ng " : "the stock module",
		 ours ? version : "");
}

/* These two return false if there is none. */
bool module_describe_loaded(char text[TEXT_SIZE])
{
	char version[TEXT_SIZE];

	read_text(version, MODULE_DIR "/version");
	describe(text, !stock_module_loaded(), version);
	return exists(MODULE_DIR);
}

bool module_describe_installed(char text[TEXT_SIZE])
{
	char version[TEXT_SIZE], description[TEXT_SIZE];

	if (!read_field(description, sizeof(description), NAME, "description"))
		return false;
	read_field(version, sizeof(version), NAME, "version");
	describe(text, strstr(description, "isert-ng"), version);
	return true;
}

/* Both lists have lines of a checksum, a tab and a symbol. */
static void check_symbols(const char *needed, const char *provider)
{
	char file[PATH_MAX], *exports, *rest;
	bool known;

	read_field(file, sizeof(file), provider, "filename");
	exports = RUN(&known, "modprobe", "--show-exports", file);
	for (char *line = strtok_r(exports, "\n", &rest); known && line;
	     line = strtok_r(NULL, "\n", &rest)) {
		const char *symbol = strchr(line, '\t'), *use = needed;
		unsigned long checksum = strtoul(line, NULL, 16);

		while (symbol && checksum && (use = strstr(use + 1, symbol))) {
			const char *before = memrchr(needed, '\n', use - needed);

			if (strchr("\n", use[strlen(symbol)]) &&
			    strtoul(before ?: needed, NULL, 16) != checksum)
				errx(STATUS_ERROR,
				     "the installed module was built for another %s (%s differs); nothing was changed",
				     provider, symbol + 1);
		}
	}
	free(exports);
}

/*
 * Exits unless the installed module could load. While one of its name is loaded, the kernel
 * gets as far as its signature and its kernel version, but not to its symbols.
 */
void module_check_loadable(void)
{
	char file[PATH_MAX], providers[PATH_MAX], *output, *rest;
	bool succeeded;

	read_field(file, sizeof(file), NAME, "filename");
	output = RUN(&succeeded, "insmod", file);
	if (!succeeded && !strstr(output, "File exists"))
		errx(STATUS_ERROR, "the installed module cannot load (%s); nothing was changed",
		     output);
	free(output);

	output = RUN(&succeeded, "modprobe", "--dump-modversions", file);
	read_field(providers, sizeof(providers), NAME, "depends");
	for (char *name = strtok_r(providers, ",", &rest); succeeded && *output && name;
	     name = strtok_r(NULL, ",", &rest))
		check_symbols(output, name);
	free(output);
}

static bool try(const char *program, const char *argument)
{
	bool succeeded;
	char *output = RUN(&succeeded, program, argument);

	if (!succeeded)
		warnx("%s", *output ? output : "cannot run kmod's programs");
	free(output);
	return succeeded;
}

/* Returns false if it had to make do: with no options, or else with the kernel's own module. */
bool module_load(void)
{
	char file[PATH_MAX];
	struct utsname kernel;

	if (try("modprobe", NAME))
		return true;

	warnx("loading it without the options of /etc/modprobe.d");
	read_field(file, sizeof(file), NAME, "filename");
	if (try("insmod", file))
		return false;

	uname(&kernel);
	snprintf(file, sizeof(file), "/lib/modules/%s/kernel/drivers/infiniband/ulp/isert",
		 kernel.release);
	DEFINE_LISTING(stock, "%s", file);

	if (listing_next(&stock)) {
		warnx("loading the kernel's own module instead");
		snprintf(file + strlen(file), TEXT_SIZE + 1, "/%s", stock.name);
		try("insmod", file);
	}
	return false;
}
