// SPDX-License-Identifier: MIT
/* Runs the job in our own process group, so that it keeps the terminal and its signals. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/run/descendants.h"
#include "cli/run/environment.h"
#include "cli/run/launch.h"
#include "libemu/units.h"

#define NS_PER_MS ((int64_t)1000000)
#define GRACE_NS (3000 * NS_PER_MS)
#define SWEEP_US 20000

/* As a shell has them. */
#define EXIT_CANNOT_EXECUTE 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNAL 128

static const struct ending undecided;

__attribute__((noreturn)) static void become_job(const struct launch *launch, uint32_t seat)
{
	int error;

	if (seat && environment_take_seat(&launch->access, seat))
		_exit(EXIT_TRAINEMU);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	sigprocmask(SIG_SETMASK, &launch->original_signals, NULL);
	execvp(launch->command[0], launch->command);
	error = errno;
	say("cannot run \"%s\": %s", launch->command[0], strerror(error));
	_exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE);
}

/* Returns whether that was the last of them. */
static bool strike_off(struct launch *launch, pid_t *job)
{
	*job = 0;
	for (int i = 0; i < MAX_REAL_RANKS; i++)
		if (launch->jobs[i])
			return false;
	return true;
}

/* A job has ended when all of its real ranks have, or one has failed. */
static struct ending note_death(struct launch *launch, pid_t pid, int status)
{
	for (pid_t *job = launch->jobs; job < launch->jobs + MAX_REAL_RANKS; job++) {
		if (*job != pid || (!strike_off(launch, job) && !status))
			continue;
		if (WIFSIGNALED(status))
			return (struct ending){ EXIT_SIGNAL + WTERMSIG(status), "signal" };
		/* torchrun catches the signal, and exits as if it had failed. */
		return (struct ending){ WEXITSTATUS(status),
					status && launch->interrupted ? "signal" : "exited" };
	}
	return undecided;
}

/* Returns how the job ended, if it has. */
static struct ending reap(struct launch *launch)
{
	struct ending ending = undecided;
	int status;

	for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;) {
		if (pid == launch->daemon && launch->traces) {
			say("the tracer died (%s)",
			    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
			record_failure(launch, "the tracer died");
			launch->daemon = 0;
		} else if (pid == launch->daemon) {
			say("the daemon died (%s), and the job cannot go on without its peers",
			    WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "it exited");
			if (launch->config.plugin_path)
				say("the plug-in %s runs inside it, and may be the cause",
				    launch->config.plugin_path);
			record_failure(launch, "the daemon died");
			launch->daemon = 0;
		} else {
			struct ending own = note_death(launch, pid, status);

			ending = ending.reason ? ending : own;
		}
	}
	return launch->daemon ? ending : OWN_FAILURE;
}

static void signal_jobs(const struct launch *launch, int signal, pid_t spared_group)
{
	for (int i = 0; i < MAX_REAL_RANKS; i++)
		if (launch->jobs[i] && getpgid(launch->jobs[i]) != spared_group)
			kill(launch->jobs[i], signal);
}

static struct ending hear_signal(struct launch *launch, int signals)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_signo == SIGCHLD)
		return reap(launch);
	launch->interrupted |= info.ssi_signo == SIGINT || info.ssi_signo == SIGTERM;
	if (info.ssi_signo == SIGUSR1 || info.ssi_signo == SIGUSR2) {
		signal_jobs(launch, (int)info.ssi_signo, 0);
	} else if (info.ssi_code != SI_KERNEL || info.ssi_signo == SIGHUP) {
		/* A key's signal has reached the whole group, and kill()'s is made to as well. */
		signal_descendants((int)info.ssi_signo, getpgrp());
		signal_jobs(launch, (int)info.ssi_signo, getpgrp());
	}
	return undecided;
}

static struct ending hear_daemon(const struct launch *launch, struct pollfd *control)
{
	struct control_message message;

	if (read(control->fd, &message, sizeof(message)) != sizeof(message)) {
		/* It is dying, and SIGCHLD will say how. */
		control->fd = -1;
		return undecided;
	}
	if (message.type == CONTROL_REFUSED)
		return (struct ending){ EXIT_USAGE, "refused" };
	if (message.type == CONTROL_DOWN) {
		say("ending the job, as \"trainemu down\" asks");
		return TAKEN_DOWN;
	}
	if (message.type != CONTROL_STEPS_DONE)
		return OWN_FAILURE;
	say("ending the job after %" PRId64 " step%s%s", launch->orders.steps,
	    launch->orders.steps > 1 ? "s" : "",
	    launch->starter ? "; its launcher may report the signal as an error" : "");
	return (struct ending){ 0, "steps" };
}

/* In milliseconds, as poll() takes it. */
static int time_left(const struct launch *launch)
{
	int64_t left = launch->duration_ns - (now_ns() - launch->start);

	if (!launch->duration_ns)
		return -1;
	return left <= 0 ? 0 : left / NS_PER_MS < INT_MAX ? (int)(left / NS_PER_MS) + 1 : INT_MAX;
}

static struct ending supervise(struct launch *launch, int signals)
{
	struct pollfd watched[] = { { launch->control, POLLIN, 0 }, { signals, POLLIN, 0 } };
	struct ending ending = undecided;
	char duration[EMU_UNIT_MAX];

	while (!ending.reason) {
		if (!time_left(launch)) {
			say("ending the job after %s",
			    emu_format_time(launch->duration_ns, duration));
			return (struct ending){ 0, "duration" };
		}
		if (poll(watched, 2, time_left(launch)) <= 0)
			continue;
		ending = watched[0].revents ? hear_daemon(launch, &watched[0]) :
					      hear_signal(launch, signals);
	}
	return ending;
}

/* We are their subreaper, so none escapes by being orphaned. */
static void end_all(struct launch *launch)
{
	int64_t start = now_ns();
	int left = signal_descendants(SIGTERM, 0);

	signal_descendants(SIGCONT, 0);
	while (left && now_ns() - start < 3 * GRACE_NS) {
		usleep(SWEEP_US);
		reap(launch);
		left = signal_descendants(now_ns() - start < GRACE_NS ? 0 : SIGKILL, 0);
	}
	if (left)
		say("%d of the job's processes cannot be ended", left);
}

static bool start_all(struct launch *launch)
{
	for (uint32_t seat = 0; seat < (launch->starter ? 1 : launch->orders.real_ranks); seat++) {
		pid_t job = fork();

		if (!job)
			become_job(launch, seat);
		if (job < 0)
			return false;
		launch->jobs[seat] = job;
	}
	return true;
}

static int open_signals(void)
{
	sigset_t blocked;

	sigprocmask(SIG_BLOCK, NULL, &blocked);
	sigdelset(&blocked, SIGPIPE);
	return signalfd(-1, &blocked, SFD_CLOEXEC);
}

struct ending job_run(struct launch *launch)
{
	struct ending ending = OWN_FAILURE;
	int signals = open_signals();

	spare_children();
	if (signals < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) || !start_all(launch))
		say("cannot start the job: %m");
	else
		ending = supervise(launch, signals);
	end_all(launch);
	close(signals);
	return ending;
}

/* A blocked signal arrives even if it is ignored, as nohup has this one. */
static bool is_ignored_hangup(uint32_t signal)
{
	struct sigaction action;

	return signal == SIGHUP && !sigaction(SIGHUP, NULL, &action) &&
	       action.sa_handler == SIG_IGN;
}

struct ending job_attend(struct launch *launch, int pidfd)
{
	struct pollfd watched[] = { { pidfd, POLLIN, 0 }, { open_signals(), POLLIN, 0 } };
	struct ending ending = undecided;
	struct signalfd_siginfo info;

	if (watched[1].fd < 0) {
		say("cannot wait for the job: %m");
		return OWN_FAILURE;
	}
	while (!ending.reason) {
		if (!time_left(launch))
			ending = (struct ending){ 0, "duration" };
		else if (poll(watched, 2, time_left(launch)) <= 0)
			continue;
		else if (watched[0].revents)
			ending = (struct ending){ 0, "gone" };
		else if (read(watched[1].fd, &info, sizeof(info)) == sizeof(info) &&
			 !is_ignored_hangup(info.ssi_signo))
			ending = info.ssi_signo == SIGCHLD ? reap(launch) :
							     (struct ending){ 0, "detached" };
	}
	close(watched[1].fd);
	return ending;
}
