// SPDX-License-Identifier: MIT
/* trainemu validate: this host's ranks all real, against one of them and emulated peers. */
#include <inttypes.h>
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/out.h"
#include "cli/report/run.h"
#include "cli/report/text.h"
#include "cli/run/command.h"

#define STEPS 20

/* clang-format off */
static const char help[] =
	"Usage: trainemu validate --world N [OPTION]... -- COMMAND...\n"
	"Run a job with N real ranks on this host, then with one of them and emulated peers, and\n"
	"print how far the second is off. Each run has 20 steps.\n"
	"\n"
	CLUSTER_HELP
	"  --rank A-B               the real ranks of the first run (all)\n"
	"  --out DIR                a missing or empty folder for both runs\n"
	COMMAND_HELP
	ANSWER_HELP
	"  -h, --help               print this help\n"
	"\n"
	"The real ranks are one node, whose inside [node] describes, unless cluster.ranks_per_node\n"
	"makes several of them, with [link] between.\n"
	"\n"
	"Example:\n"
	"  trainemu validate --world 8 -- python train.py\n";
/* clang-format on */

static const struct option options[] = { COMMAND_LONG_OPTIONS, ANSWER_LONG_OPTIONS, { 0 } };

static void print_row(const char *name, struct figure real, struct figure emulated, double ratio)
{
	printf("%-14s%12s%12s%+9.2f%%\n", name, real.text, emulated.text, 100 * (ratio - 1));
}

static int compare(const struct run *real, const struct run *emulated)
{
	const struct emu_stats *truth = &real->analysis.length;
	const struct emu_analysis *analysis = &emulated->analysis;
	double memory[] = { real->record.peak_bytes, emulated->record.peak_bytes };

	if (!run_has_steps(real) || !run_has_steps(emulated)) {
		say("there is nothing to compare: the %s run has no steady steps",
		    run_has_steps(real) ? "emulated" : "real");
		return EXIT_TRAINEMU;
	}
	printf("%-14s%12s%12s%10s\n", "", "real", "emulated", "error");
	print_row("step", as_time(truth->median), as_time(analysis->length.median),
		  analysis->length.median / truth->median);
	if (analysis->verdict.host_bound)
		print_row("modelled step", as_time(truth->median),
			  as_time(analysis->retimed.median),
			  analysis->retimed.median / truth->median);
	if (memory[0] && memory[1])
		print_row("peak memory", as_size(memory[0]), as_size(memory[1]),
			  memory[1] / memory[0]);
	printf("The real steps spread by %.1f%% (p10 to p90).%s\n",
	       100 * (truth->p90 - truth->p10) / truth->median,
	       run_is_trusted(emulated) ?
		       "" :
		       " The emulated run is not trusted; its summary says why.");
	return finish_output(0);
}

static int validate(struct launch *launch, const struct launch_request *request)
{
	char dated[64], folders[2][PATH_MAX];
	struct run runs[2] = {};
	struct launch real = *launch;
	int status;

	if (launch->orders.real_ranks < 2) {
		say("--rank: the first run needs several real ranks");
		return EXIT_USAGE;
	}
	status = command_take_one_rank(launch) ?: answers_check(launch);
	if (!status)
		status = request->out ? folder_take(request->out) :
					folder_make_dated(dated, sizeof(dated));
	if (status)
		return status;
	snprintf(folders[0], PATH_MAX, "%s/real", request->out ?: dated);
	snprintf(folders[1], PATH_MAX, "%s/emulated", request->out ?: dated);
	if (!launch->orders.steps && !launch->duration_ns)
		real.orders.steps = launch->orders.steps = STEPS;
	/* The one rank must have no more threads than each of the others had. */
	setenv("OMP_NUM_THREADS", "1", false);
	status = launch_run_apart(real, folders[0]) ?: launch_run_apart(*launch, folders[1]);
	if (!status && (report_load(&runs[0], folders[0]) || report_load(&runs[1], folders[1])))
		status = EXIT_TRAINEMU;
	status = status ?: compare(&runs[0], &runs[1]);
	report_free(&runs[0]);
	report_free(&runs[1]);
	return status;
}

int validate_main(int argc, char **argv)
{
	return command_main(argc, argv, &(struct command){ help, options, true, validate });
}
