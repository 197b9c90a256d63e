// SPDX-License-Identifier: MIT
/* The beginning and the end of a cluster, whether it lasts for one job or for many. */
#include "cli/run/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/report.h"
#include "cli/run/environment.h"
#include "libemu/array.h"
#include "libemu/node.h"
#include "libemu/units.h"

void launch_prepare_process(struct launch *launch)
{
	static const int held[] = { SIGCHLD, SIGHUP,  SIGINT,  SIGQUIT,
				    SIGTERM, SIGUSR1, SIGUSR2, SIGPIPE };
	struct rlimit files;
	sigset_t signals;

	sigemptyset(&signals);
	for (size_t i = 0; i < EMU_LENGTH(held); i++)
		sigaddset(&signals, held[i]);
	sigprocmask(SIG_BLOCK, &signals, &launch->original_signals);
	signal(SIGCHLD, SIG_DFL);

	/* Otherwise one of our sockets could become the job's standard output. */
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0)
			open("/dev/null", O_RDWR);

	/* Gloo and the daemon each need a descriptor for every peer of every group. */
	if (!getrlimit(RLIMIT_NOFILE, &files)) {
		files.rlim_cur = files.rlim_max;
		setrlimit(RLIMIT_NOFILE, &files);
	}
}

static void introduce(const struct launch *launch)
{
	char rate[EMU_UNIT_MAX], latency[EMU_UNIT_MAX], engine[64] = "user engine", real[128];
	int64_t first = launch->orders.rank, last = first + launch->orders.real_ranks - 1;
	int64_t nodes =
		emu_node_of(&launch->config, last) - emu_node_of(&launch->config, first) + 1;

	if (launch->orders.kernel)
		snprintf(engine, sizeof(engine), "kernel engine, %s mode, on %s",
			 launch->packets ? "packet" : "message", launch->access.interface);
	if (first == last)
		snprintf(real, sizeof(real), "rank %" PRId64 " of %" PRId64 " is real", first,
			 launch->config.world);
	else
		snprintf(real, sizeof(real),
			 "ranks %" PRId64 " to %" PRId64 " of %" PRId64 " are real, on %" PRId64
			 " node%s",
			 first, last, launch->config.world, nodes, nodes > 1 ? "s" : "");
	say("%s; %s, %s one way; %s", real, emu_format_rate(launch->config.rate_bits_per_s, rate),
	    emu_format_time(launch->config.latency_ns, latency), engine);
	if (launch->orders.real_ranks == launch->config.world)
		say("warning: the job really runs, and may replace checkpoints and metrics with its own");
	else
		say("warning: %s job's checkpoints and metrics will not be real, and may replace real ones",
		    launch->orders.lasting ? "a" : "this");
}

static void warn_of_real_peers(const struct launch *launch)
{
	int64_t first = launch->orders.rank, end = first + launch->orders.real_ranks;

	for (size_t i = 0; i < launch->config.nr_peers; i++) {
		const struct emu_peer_config *peer = &launch->config.peers[i];

		/* --measure-stages gives the real stage its passes too. */
		if (peer->first >= first && peer->last < end && peer->forward_ns == EMU_AUTO)
			say("warning: [peer %" PRId64
			    "] does not act on that rank itself, since it is real; name another, or give another --rank",
			    peer->first);
	}
}

int launch_begin(struct launch *launch, const char *out)
{
	int status;

	launch_prepare_process(launch);
	use_files_as_owner(&launch->orders);
	status = folder_create(launch, out);
	if (status)
		return status;
	launch->start = now_ns();
	status = record_start(launch) ?: daemon_start(launch);
	if (!status) {
		introduce(launch);
		warn_of_real_peers(launch);
		return 0;
	}
	daemon_finish(launch);
	folder_discard(launch);
	return status;
}

int launch_end(struct launch *launch, struct ending ending)
{
	if (daemon_finish(launch))
		ending = OWN_FAILURE;
	if (record_exit(launch, ending)) {
		report_say_summary(launch->folder);
		say("the record is kept as far as it goes; once there is room, run: trainemu report %s",
		    launch->folder);
		return EXIT_TRAINEMU;
	}
	if (launch->answers.records) {
		answers_conclude(launch, ending.status);
		return ending.status;
	}
	if (report_finish_run(launch->folder))
		return EXIT_TRAINEMU;
	if (launch->answers.overrides)
		overrides_review(launch);
	return ending.status;
}

int launch_run(struct launch *launch, const char *out)
{
	int status = answers_check(launch) ?: launch_begin(launch, out);

	if (status)
		return status;
	return launch_end(launch, environment_prepare(launch) || answers_prepare(launch) ?
					  OWN_FAILURE :
					  job_run(launch));
}

int launch_run_apart(struct launch launch, const char *out)
{
	/* A key's signal is the job's affair, and its exit status then ends the series. */
	const struct sigaction ignore = { .sa_handler = SIG_IGN };
	struct sigaction before;
	int status = 0;
	pid_t child;

	signal(SIGCHLD, SIG_DFL);
	child = fork();
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGTERM);
		_exit(launch_run(&launch, out));
	}
	if (child < 0) {
		say("cannot start a run: %m");
		return EXIT_TRAINEMU;
	}
	sigaction(SIGINT, &ignore, &before);
	while (waitpid(child, &status, 0) < 0 && errno == EINTR)
		continue;
	sigaction(SIGINT, &before, NULL);
	return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_TRAINEMU;
}
