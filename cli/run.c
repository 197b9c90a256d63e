// SPDX-License-Identifier: MIT
/* trainemu run: a job against emulated peers. */
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/environment.h"
#include "cli/run/options.h"
#include "shim/remote.h"

enum {
	OPTION_STEPS = 0x300,
	OPTION_DURATION,
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu run [OPTION]... -- COMMAND...\n"
	"Run one rank of a PyTorch job against emulated peers, and time its steps.\n"
	"\n"
	LAUNCH_HELP
	"  --steps N                end the job after N steps; 7 or more can be trusted\n"
	"  --duration T             end the job after this long, such as 90s\n"
	"  -h, --help               print this help\n"
	"\n"
	"The exit status is the job's, or 128 + n after signal n. It is 0 after --steps or\n"
	"--duration, 2 for a wrong option or launch, and 125 if trainemu fails.\n"
	"\n"
	"Example:\n"
	"  trainemu run --world 64 --rate 10gbit --latency 25us -- python train.py\n";
/* clang-format on */

static const struct option options[] = {
	LAUNCH_LONG_OPTIONS,
	{ "steps", required_argument, NULL, OPTION_STEPS },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ 0 },
};

static int check_command(char **command)
{
	if (!*command)
		say("no command to run; put it after --, as in: "
		    "trainemu run --world 64 -- python train.py");
	else if (reaches_other_hosts(*command, command))
		say(REMOTE_REFUSAL, program_name(*command));
	else
		return 0;
	return EXIT_USAGE;
}

static int parse_arguments(int argc, char **argv, struct launch_request *request,
			   struct launch *launch)
{
	int option, status = 0;

	opterr = 0;
	while ((option = getopt_long(argc, argv, "+:h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		if (option == OPTION_STEPS)
			status |= parse_positive("--steps", emu_parse_count, &launch->orders.steps);
		else if (option == OPTION_DURATION)
			status |=
				parse_positive("--duration", emu_parse_time, &launch->duration_ns);
		else
			status |= launch_option(option, argv, options, request, launch);
	}
	launch->command = argv + optind;
	if (request->help || request->garbled)
		return status;
	status |= launch_resolve(request, launch);
	return status | check_command(launch->command);
}

static int run(struct launch *launch, const char *out)
{
	int status = launch_begin(launch, out);
	bool cut_short = launch->orders.steps || launch->duration_ns;

	if (status)
		return status;
	return launch_end(launch, environment_prepare(&launch->access, cut_short) ?
					  OWN_FAILURE :
					  job_run(launch));
}

int run_main(int argc, char **argv)
{
	struct launch launch = { .orders.guest = geteuid() };
	struct launch_request request = { 0 };
	int status = parse_arguments(argc, argv, &request, &launch);

	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = run(&launch, request.out);
	launch_free(&request, &launch);
	return status;
}
