// SPDX-License-Identifier: MIT
/*
 * A census takes milliseconds on a large host, for which the peers cannot wait. So a child takes
 * them. It is sent the job's processes, and answers with what has changed from one to the next.
 */
#include "daemon/lookout.h"

#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "daemon/census.h"
#include "daemon/recorder.h"

/* Within these limits, the child rests for so many times as long as it has worked. */
#define MIN_REST_MS 100
#define MAX_REST_MS 500
#define REST_FACTOR 200

struct lookout {
	struct daemon *daemon;
	struct watch watch;
	pid_t child;
};

static int rest_ms(void)
{
	static clock_t worked;
	clock_t before = worked;
	int64_t rest;

	worked = clock();
	rest = (worked - before) * REST_FACTOR / (CLOCKS_PER_SEC / 1000);
	return (int)emu_min(emu_max(rest, MIN_REST_MS), MAX_REST_MS);
}

static void tell_change(int fd, const struct census *old, const struct census *new)
{
	const struct emu_crowding change = {
		.span = { old->time, new->time },
		.cpu = new->cpu_ns - old->cpu_ns,
		.queued = new->queued_ns,
		.busy = emu_max((new->time - old->time) * new->processors -
					(new->idle_ns - old->idle_ns),
				0),
		.stolen = new->stolen_ns - old->stolen_ns,
	};

	/* A process that ends takes its CPU time with it. */
	if (old->processors && old->processors == new->processors &&change.cpu >= 0 &&
	    change.stolen >= 0)
		send(fd, &change, sizeof(change), MSG_DONTWAIT);
}

__attribute__((noreturn)) static void keep_counting(int fd, int helper)
{
	struct pollfd news = { fd, POLLIN, 0 };
	struct census_job job = { .helper = helper };
	struct census old = {}, new;
	int pid;

	for (;; old = new) {
		if (poll(&news, 1, job.count ? rest_ms() : -1) > 0) {
			if (recv(fd, &pid, sizeof(pid), 0) != sizeof(pid))
				_exit(0);
			census_add(&job, pid);
			old.processors = 0;
		}
		census_take(&job, &new);
		tell_change(fd, &old, &new);
	}
}

static void hear_child(struct watch *watch, uint32_t events)
{
	struct lookout *lookout = emu_container_of(watch, struct lookout, watch);
	struct emu_crowding change;
	ssize_t length = recv(watch->fd, &change, sizeof(change), MSG_DONTWAIT);

	(void)events;
	if (length == sizeof(change)) {
		record_crowding(lookout->daemon->recorder, &change);
	} else if (length >= 0 || errno != EAGAIN) {
		record_note(lookout->daemon->recorder,
			    "the process that looks out for other work on this host was killed",
			    true);
		loop_close(&lookout->daemon->loop, watch);
	}
}

struct lookout *lookout_create(struct daemon *daemon)
{
	struct lookout *lookout = malloc(sizeof(*lookout));
	int ends[2];

	if (!lookout || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends)) {
		free(lookout);
		return NULL;
	}
	*lookout = (struct lookout){ daemon, { ends[0], EPOLLIN, hear_child }, fork() };
	if (!lookout->child) {
		prctl(PR_SET_NAME, "lookout");
		close(ends[0]);
		dup2(ends[1], STDIN_FILENO);
		syscall(SYS_close_range, STDIN_FILENO + 1, ~0u, 0);
		/* The verdict has other means to see what the daemon costs, unless it spins. */
		keep_counting(STDIN_FILENO, daemon->orders.spin ? 0 : getppid());
	}
	close(ends[1]);
	/* The report then says that other work was not measured. */
	if (lookout->child < 0 || loop_add(&daemon->loop, &lookout->watch))
		loop_close(&daemon->loop, &lookout->watch);
	return lookout;
}

void lookout_destroy(struct lookout *lookout)
{
	if (!lookout)
		return;
	loop_close(&lookout->daemon->loop, &lookout->watch);
	if (lookout->child > 0) {
		kill(lookout->child, SIGKILL);
		waitpid(lookout->child, NULL, 0);
	}
	free(lookout);
}

void lookout_follow(struct lookout *lookout, int pid)
{
	if (lookout->watch.fd >= 0)
		send(lookout->watch.fd, &pid, sizeof(pid), MSG_DONTWAIT);
}
