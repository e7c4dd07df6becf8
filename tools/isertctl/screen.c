// SPDX-License-Identifier: GPL-2.0
/* The terminal of isertctl top, which is put back as it was however the program ends. */
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <time.h>
#include <unistd.h>

#include "files.h"
#include "screen.h"

#define ENTER_SCREEN	"\033[?1049h\033[?25l"
#define LEAVE_SCREEN	"\033[?25h\033[?1049l"
#define CLEAR_SCREEN	"\033[H\033[J"

static struct termios saved;
static struct pollfd keyboard = { .fd = -1, .events = POLLIN };
static bool has_keyboard;
static sigset_t waiting_mask;
static sig_atomic_t last_signal;

static void note_signal(int number)
{
	if (!last_signal || last_signal == SIGWINCH)
		last_signal = number;
}

static void screen_close(void)
{
	fputs(LEAVE_SCREEN, stdout);
	if (has_keyboard)
		tcsetattr(STDIN_FILENO, TCSAFLUSH, &saved);
}

void screen_open(void)
{
	static const int signals[] = { SIGINT, SIGQUIT, SIGTERM, SIGHUP, SIGWINCH, 0 };
	static char frame[1 << 16];
	sigset_t handled;

	/* They arrive only in screen_wait(). */
	sigemptyset(&handled);
	for (const int *number = signals; *number; number++) {
		sigaddset(&handled, *number);
		signal(*number, note_signal);
	}
	sigprocmask(SIG_BLOCK, &handled, &waiting_mask);

	has_keyboard = !tcgetattr(STDIN_FILENO, &saved);
	if (has_keyboard) {
		struct termios keys = saved;

		keys.c_lflag &= ~(ICANON | ECHO);
		keys.c_cc[VMIN] = 1;
		keys.c_cc[VSUSP] = _POSIX_VDISABLE;
		tcsetattr(STDIN_FILENO, TCSANOW, &keys);
		keyboard.fd = STDIN_FILENO;
	}
	/* A whole frame in one write does not flicker. */
	setvbuf(stdout, frame, _IOFBF, sizeof(frame));
	fputs(ENTER_SCREEN, stdout);
	atexit(screen_close);
}

void screen_clear(void)
{
	fputs(CLEAR_SCREEN, stdout);
}

static struct winsize screen_size(void)
{
	struct winsize size = {};

	ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
	return size;
}

int screen_rows(void)
{
	return screen_size().ws_row ?: 24;
}

int screen_width(void)
{
	return screen_size().ws_col ?: 80;
}

/* Lines that are too long are cut, and end in "+". Spoils @text. */
void screen_print(char *text)
{
	int width = screen_width();

	for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n")) {
		if (strlen(line) > (size_t)width)
			line[width - 1] = '+';
		printf("%.*s\n", width, line);
	}
}

/* Returns false if the user wants to quit, and true early on a resize. Needs no open screen. */
bool screen_wait(double seconds)
{
	double end = monotonic_seconds() + seconds;

	last_signal = 0;
	for (double left = seconds; left > 0 && !last_signal; left = end - monotonic_seconds()) {
		struct timespec timeout = { left, (left - (time_t)left) * 1e9 };
		char key;

		if (ppoll(&keyboard, 1, &timeout, &waiting_mask) > 0 &&
		    (read(keyboard.fd, &key, 1) != 1 || key == 'q' || key == 'Q'))
			return false;
	}
	return !last_signal || last_signal == SIGWINCH;
}
