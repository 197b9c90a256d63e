// SPDX-License-Identifier: MIT
/* Starts and ends trainemud. */
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/launch.h"

#define PATIENCE_MS 10000
/* It listens again only when it has read a running job's libraries, and probed all its ranks. */
#define TRACER_PATIENCE_MS 120000

/* In a session of its own it gets none of the terminal's signals, and outlives the job. */
__attribute__((noreturn)) static void become_daemon(const struct launch *launch, const char *path,
						    int control)
{
	if (dup2(control, STDIN_FILENO) >= 0 && setsid() >= 0 && !chdir(launch->folder)) {
		setfsuid(geteuid());
		execl(path, "trainemud", NULL);
	}
	say("cannot start %s: %m", path);
	_exit(EXIT_TRAINEMU);
}

/* 0 once it has closed its end, and -1 if it says nothing in time. */
static ssize_t hear(const struct launch *launch, struct control_message *message)
{
	struct pollfd control = { .fd = launch->control, .events = POLLIN };

	if (poll(&control, 1, launch->traces ? TRACER_PATIENCE_MS : PATIENCE_MS) <= 0)
		return -1;
	return read(launch->control, message, sizeof(*message));
}

int daemon_start(struct launch *launch)
{
	uid_t owner = setfsuid(geteuid());
	char *path = installed_path("bin/trainemud");
	struct control_message ready;
	int ends[2];

	setfsuid(owner);
	if (!path || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		say("cannot start the daemon: %m");
		free(path);
		return EXIT_TRAINEMU;
	}
	launch->control = ends[0];
	launch->daemon = fork();
	if (!launch->daemon)
		become_daemon(launch, path, ends[1]);
	close(ends[1]);
	free(path);
	if (launch->daemon < 0) {
		say("cannot start the daemon: %m");
		launch->daemon = 0;
		return EXIT_TRAINEMU;
	}
	if (send(launch->control, &launch->orders, sizeof(launch->orders), MSG_NOSIGNAL) < 0 ||
	    hear(launch, &ready) != sizeof(ready))
		return EXIT_TRAINEMU;
	if (ready.type != CONTROL_READY)
		return ready.type == CONTROL_REFUSED ? EXIT_USAGE : EXIT_TRAINEMU;
	launch->access = ready.access;
	return 0;
}

int daemon_finish(struct launch *launch)
{
	struct control_message message;
	bool failed = false;
	ssize_t length;
	int status = 0;

	if (!launch->daemon)
		return EXIT_TRAINEMU;
	shutdown(launch->control, SHUT_WR);
	while ((length = hear(launch, &message)) > 0)
		failed |= message.type == CONTROL_FAILED;
	if (length < 0) {
		say("the daemon does not answer");
		kill(launch->daemon, SIGKILL);
	}
	waitpid(launch->daemon, &status, 0);
	launch->daemon = 0;
	if (WIFSIGNALED(status)) {
		say("the daemon died: %s", strsignal(WTERMSIG(status)));
		record_failure(launch, "the daemon died");
	}
	return status || failed ? EXIT_TRAINEMU : 0;
}
