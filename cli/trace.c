// SPDX-License-Identifier: MIT
/* trainemu trace: the record of a real job, in which nothing is emulated. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/clock.h"
#include "cli/run/command.h"
#include "cli/trace/proc.h"
#include "cli/trace/tracer.h"

#define MIN_BUFFER_BYTES (4 << 10)
#define DEFAULT_BUFFER_BYTES (8 << 20)
#define MAX_BUFFER_BYTES (1 << 30)

enum {
	OPTION_PID = 0x400,
	OPTION_BUFFER,
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu trace [OPTION]... -- COMMAND...\n"
	"       trainemu trace [OPTION]... --pid PID\n"
	"Record the Gloo or NCCL operations of one rank of a real job, and time its steps.\n"
	"Nothing is emulated. It uses BPF, and so needs root or CAP_SYS_ADMIN.\n"
	"\n"
	"  --out DIR                a missing or empty folder for the record and the report\n"
	"                           (trainemu-DATE-TIME)\n"
	"  --pid PID                a job that is running: this process and its descendants\n"
	"  --rank R                 the rank to follow (the lowest on this host)\n"
	"  --duration T             end after this long; a job given by --pid goes on\n"
	"  --buffer SIZE            for events that the tracer has yet to read (8MiB)\n"
	"  -h, --help               print this help\n"
	"\n"
	"These only describe the cluster in the record:\n"
	CLUSTER_HELP
	"\n"
	"The exit status is COMMAND's, or 128 + n after signal n. It is 0 with --pid and after\n"
	"--duration, 2 for a wrong option, and 125 if trainemu fails or lacks the privilege.\n"
	"\n"
	"Example:\n"
	"  trainemu trace --out real -- torchrun --nproc-per-node 4 train.py\n";
/* clang-format on */

static const struct option options[] = {
	CLUSTER_LONG_OPTIONS,
	{ "out", required_argument, NULL, OPTION_OUT },
	{ "pid", required_argument, NULL, OPTION_PID },
	{ "rank", required_argument, NULL, OPTION_RANK },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "buffer", required_argument, NULL, OPTION_BUFFER },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

/* A ring buffer's size is a power of two. */
static int parse_buffer(int64_t *bytes)
{
	int64_t wanted;

	if (parse_positive("--buffer", emu_parse_size, &wanted))
		return EXIT_USAGE;
	if (wanted > MAX_BUFFER_BYTES) {
		say("--buffer: the most is 1GiB");
		return EXIT_USAGE;
	}
	for (*bytes = MIN_BUFFER_BYTES; *bytes < wanted;)
		*bytes *= 2;
	return 0;
}

static int take_option(int option, char **argv, struct launch_request *request, struct trace *trace)
{
	switch (option) {
	case OPTION_PID:
		return parse_positive("--pid", emu_parse_count, &trace->pid);
	case OPTION_RANK:
		return parse_flag("--rank", emu_parse_count, optarg, &trace->rank);
	case OPTION_BUFFER:
		return parse_buffer(&trace->buffer_bytes);
	default:
		return command_option(option, argv, options, request, &trace->launch);
	}
}

static int check_job(const struct trace *trace)
{
	int64_t world = trace->launch.config.world;

	if (!trace->pid && !*trace->launch.command)
		say("no job to trace; give --pid PID, or a command after --, as in: trainemu trace -- torchrun --nproc-per-node 4 train.py");
	else if (trace->pid && *trace->launch.command)
		say("give --pid or a command, not both");
	else if (world && trace->rank >= world)
		say("--rank: %" PRId64 " is outside ranks 0 to %" PRId64, trace->rank, world - 1);
	else if (trace->pid &&
		 (trace->pid > INT_MAX || proc_status((pid_t)trace->pid, "Tgid:") != trace->pid))
		say("--pid: there is no process %" PRId64, trace->pid);
	else
		return 0;
	return EXIT_USAGE;
}

static int parse_arguments(int argc, char **argv, struct launch_request *request,
			   struct trace *trace)
{
	struct emu_config *config = &trace->launch.config;
	int option, status = 0;
	char *errors;

	while ((option = getopt_long(argc, argv, "+:h" CLUSTER_SHORT_OPTIONS, options, NULL)) != -1)
		status |= take_option(option, argv, request, trace);
	trace->launch.command = argv + optind;
	if (request->help || request->garbled)
		return status;
	/* Unless the world is given, the settings can be checked together only once it has been
	 * seen. */
	errors = cluster_errors(&request->cluster, config, false);
	if (!errors && config->world) {
		emu_config_free(config);
		errors = cluster_errors(&request->cluster, config, true);
	}
	status |= say_errors(errors);
	return status ?: check_job(trace);
}

/* @pidfd is that of a running job, or -1. */
static int record(struct trace *trace, const char *out, int pidfd)
{
	struct launch *launch = &trace->launch;
	int status = folder_create(launch, out);

	if (status)
		return status;
	launch->start = now_ns();
	status = tracer_start(trace);
	if (status) {
		folder_discard(launch);
		return status;
	}
	return launch_end(launch, pidfd < 0 ? job_run(launch) : job_attend(launch, pidfd));
}

static int record_running(struct trace *trace, const char *out)
{
	pid_t pid = (pid_t)trace->pid;
	int pidfd = (int)syscall(SYS_pidfd_open, pid, 0), status;
	FILE *maps = pidfd < 0 ? NULL : proc_open(pid, "maps");

	if (!maps) {
		say("--pid: cannot look into process %d: %s", pid,
		    errno == EACCES ? "that needs root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH" :
				      strerror(errno));
		return EXIT_TRAINEMU;
	}
	fclose(maps);
	trace->launch.command = proc_words(pid, "cmdline");
	status = record(trace, out, pidfd);
	proc_words_free(trace->launch.command);
	close(pidfd);
	return status;
}

static int trace_job(struct trace *trace, const char *out)
{
	launch_prepare_process(&trace->launch);
	if (tracer_prepare(trace))
		return EXIT_TRAINEMU;
	return trace->pid ? record_running(trace, out) : record(trace, out, -1);
}

int trace_main(int argc, char **argv)
{
	struct trace trace = { { .starter = STARTER_LAUNCHER, .traces = true },
			       LOWEST_RANK,
			       .buffer_bytes = DEFAULT_BUFFER_BYTES };
	struct launch_request request = {};
	int status = parse_arguments(argc, argv, &request, &trace);

	if (!status && request.help)
		status = finish_output(fputs(help, stdout) < 0);
	else if (!status)
		status = trace_job(&trace, request.out);
	launch_free(&request, &trace.launch);
	return status;
}
