// SPDX-License-Identifier: MIT
/* trainemu run: a job against emulated peers. */
#include "cli/cli.h"
#include "cli/out.h"
#include "cli/run/command.h"

/* clang-format off */
static const char help[] =
	"Usage: trainemu run [OPTION]... -- COMMAND...\n"
	"Run one or a few ranks of a job against emulated peers, and time its steps.\n"
	"\n"
	LAUNCH_HELP
	COMMAND_HELP
	ANSWER_HELP
	"  --measure-stages         first time a pipeline's first, middle and last stage\n"
	"  -h, --help               print this help\n"
	"\n"
	"The exit status is the job's, or 128 + n after signal n. It is 0 after --steps or\n"
	"--duration, 2 for a wrong option or launch, and 125 if trainemu fails.\n"
	"\n"
	"Example:\n"
	"  trainemu run --world 64 --rate 10gbit --latency 25us -- python train.py\n";
/* clang-format on */

static const struct option options[] = {
	COMMAND_LONG_OPTIONS,
	ANSWER_LONG_OPTIONS,
	{ "measure-stages", no_argument, NULL, OPTION_MEASURE_STAGES },
	{ 0 },
};

static int run(struct launch *launch, const struct launch_request *request)
{
	int status = 0;

	if (request->measures_stages)
		status = (request->out ? folder_take(request->out) : 0) ?: stages_measure(launch);
	return status ?: launch_run(launch, request->out);
}

int run_main(int argc, char **argv)
{
	return command_main(argc, argv, &(struct command){ help, options, .run = run });
}
