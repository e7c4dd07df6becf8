// SPDX-License-Identifier: GPL-2.0
/*
 * The guest's end of the command channel (see channel.py): runs shell scripts
 * as jobs and carries their standard streams over one virtio serial port.
 */
#define _GNU_SOURCE
#include <err.h>
#include <fcntl.h>
#include <linux/types.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <sys/queue.h>
#include <sys/wait.h>
#include <unistd.h>

#define PIPE_BYTES (1024 * 1024)
#define CHUNK_BYTES 32000

enum frame_type { START, STDIN, SIGNAL, STDOUT, STDERR, EXIT };

struct header {
	__u32 job;
	__u32 type;
	__u32 length;
};

struct job {
	LIST_ENTRY(job) link;
	__u32 id;
	pid_t pid;
	int in, out, err;
};

static int port;
static pthread_mutex_t port_lock = PTHREAD_MUTEX_INITIALIZER;
static LIST_HEAD(, job) jobs;
static pthread_mutex_t jobs_lock = PTHREAD_MUTEX_INITIALIZER;

static void write_all(int fd, const void *data, size_t length)
{
	ssize_t done;

	while (length && (done = write(fd, data, length)) > 0) {
		data += done;
		length -= done;
	}
}

static void receive(void *data, size_t length)
{
	while (length) {
		ssize_t done = read(port, data, length);

		if (done < 0)
			err(1, "read");
		/* The port reads as empty until QEMU reports the host connected. */
		if (!done)
			usleep(10000);
		data += done;
		length -= done;
	}
}

static void send_frame(const struct header *frame)
{
	pthread_mutex_lock(&port_lock);
	write_all(port, frame, sizeof(*frame) + frame->length);
	pthread_mutex_unlock(&port_lock);
}

static void forward(struct job *job, struct pollfd *stream, enum frame_type type)
{
	struct {
		struct header header;
		char data[CHUNK_BYTES];
	} frame;
	ssize_t length = read(stream->fd, frame.data, sizeof(frame.data));

	if (length <= 0) {
		stream->fd = -1;
		return;
	}
	frame.header = (struct header){ job->id, type, length };
	send_frame(&frame.header);
}

/* A job ends with its shell, even if a daemon that it started still holds its streams. */
static void *watch_job(void *argument)
{
	struct job *job = argument;
	struct pollfd fds[] = {
		{ .fd = job->out, .events = POLLIN },
		{ .fd = job->err, .events = POLLIN },
		{ .fd = pidfd_open(job->pid, 0), .events = POLLIN },
	};
	struct {
		struct header header;
		int status;
	} frame = { .header = { job->id, EXIT, sizeof(int) } };

	for (int exited = 0; poll(fds, 3, -1) > 0; exited = fds[2].revents) {
		if (fds[0].revents)
			forward(job, &fds[0], STDOUT);
		if (fds[1].revents)
			forward(job, &fds[1], STDERR);
		if (exited && !fds[0].revents && !fds[1].revents)
			break;
	}

	pthread_mutex_lock(&jobs_lock);
	LIST_REMOVE(job, link);
	pthread_mutex_unlock(&jobs_lock);
	waitpid(job->pid, &frame.status, 0);
	send_frame(&frame.header);
	close(fds[2].fd);
	close(job->in);
	close(job->out);
	close(job->err);
	free(job);
	return NULL;
}

static void start_job(__u32 id, char *script)
{
	char *const argv[] = { "sh", "-ec", script, NULL };
	struct job *job = malloc(sizeof(*job));
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	pthread_t watcher;
	sigset_t signals;
	int pipes[3][2];

	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++) {
		if (pipe2(pipes[fd], O_CLOEXEC))
			err(1, "pipe");
		posix_spawn_file_actions_adddup2(&actions, pipes[fd][fd != STDIN_FILENO], fd);
	}
	fcntl(pipes[0][1], F_SETPIPE_SZ, PIPE_BYTES);
	sigfillset(&signals);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

	*job = (struct job){ .id = id, .in = pipes[0][1], .out = pipes[1][0], .err = pipes[2][0] };
	if (posix_spawn(&job->pid, "/bin/sh", &actions, &attributes, argv, environ))
		errx(1, "cannot start a shell");
	posix_spawn_file_actions_destroy(&actions);
	close(pipes[0][0]);
	close(pipes[1][1]);
	close(pipes[2][1]);

	LIST_INSERT_HEAD(&jobs, job, link);
	if (pthread_create(&watcher, NULL, watch_job, job))
		errx(1, "cannot start a thread");
	pthread_detach(watcher);
}

static void handle_frame(const struct header *header, char *data)
{
	struct job *job = LIST_FIRST(&jobs);

	if (header->type == START) {
		start_job(header->job, data);
		return;
	}
	while (job && job->id != header->job)
		job = LIST_NEXT(job, link);
	if (!job)
		return;

	if (header->type == SIGNAL) {
		kill(-job->pid, data[0]);
	} else if (header->length) {
		write_all(job->in, data, header->length);
	} else {
		close(job->in);
		job->in = -1;
	}
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: lab-agent PORT");
	port = open(argv[1], O_RDWR | O_CLOEXEC);
	if (port < 0)
		err(1, "%s", argv[1]);
	signal(SIGPIPE, SIG_IGN);

	for (;;) {
		struct header header;
		char *data;

		receive(&header, sizeof(header));
		data = calloc(1, header.length + 1);
		receive(data, header.length);
		pthread_mutex_lock(&jobs_lock);
		handle_frame(&header, data);
		pthread_mutex_unlock(&jobs_lock);
		free(data);
	}
}
