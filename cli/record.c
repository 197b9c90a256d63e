// SPDX-License-Identifier: MIT
/* trainemu record: a short run of real ranks, whose small messages later runs can replay. */
#include "cli/cli.h"
#include "cli/run/command.h"

/* DDP hands out its buckets in the second. */
#define STEPS 3

/* clang-format off */
static const char help[] =
	"Usage: trainemu record --world N --out DIR [OPTION]... -- COMMAND...\n"
	"Run all N ranks on this host for 3 steps, and keep the small messages that each receives.\n"
	"\"trainemu run --replay DIR\" then has the peers send those, in a world of any size.\n"
	"\n"
	CLUSTER_HELP
	"  --out DIR                a missing or empty folder for the recording\n"
	COMMAND_HELP
	"  -h, --help               print this help\n"
	"\n"
	"Give it the [parallel] section that fits N. Three stages serve for any number of them,\n"
	"if each has as many chunks.\n"
	"\n"
	"Example:\n"
	"  trainemu record --world 3 --set parallel.pp=3 --out shapes -- python pipeline.py\n";
/* clang-format on */

static const struct option options[] = { COMMAND_LONG_OPTIONS, { 0 } };

static int record(struct launch *launch, const struct launch_request *request)
{
	if (launch->orders.real_ranks != launch->config.world) {
		say("a recording needs all ranks real: leave --rank out, and make --world the number of workers");
		return EXIT_USAGE;
	}
	launch->config.ranks_per_node = launch->config.world;
	launch->answers.records = true;
	if (!launch->orders.steps && !launch->duration_ns)
		launch->orders.steps = STEPS;
	return launch_run(launch, request->out);
}

int record_main(int argc, char **argv)
{
	return command_main(argc, argv, &(struct command){ help, options, true, record });
}
