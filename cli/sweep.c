// SPDX-License-Identifier: MIT
/* trainemu sweep: a run for each combination of settings. */
#include <stdlib.h>

#include "cli/cli.h"
#include "cli/report/compare.h"
#include "cli/run/command.h"
#include "cli/sweep/sweep.h"

#define MOST_COMPARED 1000

enum {
	OPTION_VARY = 0x400,
	OPTION_REPEATS,
	OPTION_SAMPLES_PER_STEP,
	OPTION_SAMPLES_PER_RANK,
	OPTION_PRINT,
	OPTION_MERGE,
	OPTION_RETRY,
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu sweep [OPTION]... --vary SECTION.KEY=A,B,C... --out DIR -- COMMAND...\n"
	"       trainemu sweep --merge --out DIR\n"
	"Run a job for each combination of the varied settings, and write DIR/results.csv.\n"
	"{world} in COMMAND stands for the number of ranks. The same command again resumes.\n"
	"\n"
	"  --vary SECTION.KEY=A,B,C a setting and its values; fabric=A,B varies the preset\n"
	"  --out DIR                a missing or empty folder, or that of this sweep\n"
	"  --repeats N              runs of each combination (1)\n"
	"  --samples-per-step N     for throughput, if the job keeps its global batch: strong scaling\n"
	"  --samples-per-rank N     or if each data-parallel rank keeps its own: weak scaling\n"
	"  --retry                  also make the runs again that have failed\n"
	"  --print                  print the runs that are left as commands, one a line\n"
	"  --merge                  only write results.csv, from the runs that there are\n"
	CLUSTER_HELP
	"  -h, --help               print this help\n"
	"\n"
	"The other options of \"trainemu run\", such as --steps, go to each run.\n"
	"The exit status is 1 if a run has failed, and 128 + n after signal n.\n"
	"\n"
	"Example:\n"
	"  trainemu sweep --vary cluster.world=8,64 --vary link.rate=1gbit,10gbit --steps 20 \\\n"
	"      --out scaling -- python train.py\n";
/* clang-format on */

static const struct option options[] = {
	COMMAND_LONG_OPTIONS,
	ANSWER_LONG_OPTIONS,
	{ "measure-stages", no_argument, NULL, OPTION_MEASURE_STAGES },
	{ "vary", required_argument, NULL, OPTION_VARY },
	{ "repeats", required_argument, NULL, OPTION_REPEATS },
	{ "samples-per-step", required_argument, NULL, OPTION_SAMPLES_PER_STEP },
	{ "samples-per-rank", required_argument, NULL, OPTION_SAMPLES_PER_RANK },
	{ "print", no_argument, NULL, OPTION_PRINT },
	{ "merge", no_argument, NULL, OPTION_MERGE },
	{ "retry", no_argument, NULL, OPTION_RETRY },
	{ 0 },
};

struct request {
	struct sweep sweep;
	/* Only to check the options that go to the runs. */
	struct launch_request run;
	struct launch launch;
	bool print, merge, retry;
};

static void pass_on(struct sweep *sweep, int option)
{
	const struct option *known = options;
	char *word;

	while (known->name && known->val != (option == 'c' ? CLUSTER_OPTION_CONFIG : option))
		known++;
	if (!known->name || option == OPTION_OUT)
		return;
	word = format_text("--%s%s%s", known->name, known->has_arg ? "=" : "",
			   known->has_arg ? optarg : "");
	json_object_array_add(sweep->options, json_object_new_string(word));
	free(word);
}

static int take_samples(struct sweep *sweep, bool weak)
{
	if (sweep->samples && sweep->weak != weak) {
		say("give --samples-per-step or --samples-per-rank, not both");
		return EXIT_USAGE;
	}
	sweep->weak = weak;
	return parse_positive(weak ? "--samples-per-rank" : "--samples-per-step", emu_parse_count,
			      &sweep->samples);
}

static int take_option(int option, char **argv, struct request *request)
{
	switch (option) {
	case OPTION_VARY:
		return sweep_vary(&request->sweep, optarg);
	case OPTION_REPEATS:
		return parse_positive("--repeats", emu_parse_count, &request->sweep.repeats);
	case OPTION_SAMPLES_PER_STEP:
	case OPTION_SAMPLES_PER_RANK:
		return take_samples(&request->sweep, option == OPTION_SAMPLES_PER_RANK);
	case OPTION_PRINT:
	case OPTION_MERGE:
	case OPTION_RETRY:
		*(option == OPTION_PRINT ? &request->print :
		  option == OPTION_MERGE ? &request->merge :
					   &request->retry) = true;
		return 0;
	default:
		pass_on(&request->sweep, option);
		return command_option(option, argv, options, &request->run, &request->launch);
	}
}

static int check_request(struct request *request)
{
	struct sweep *sweep = &request->sweep;

	if (request->merge && !sweep->folder && !sweep->nr_varied && *sweep->command)
		sweep->folder = *sweep->command;
	if (!sweep->folder)
		say("--out is required, so that the sweep can be resumed");
	else if (request->merge)
		return sweep_read(sweep);
	else if (!sweep->nr_varied)
		say("there is nothing to vary; give --vary, as in: --vary cluster.world=8,64");
	else if (sweep_runs(sweep) > MAX_RUNS)
		say("that is over %d runs", MAX_RUNS);
	else
		return command_check(sweep->command, "sweep") ?:
			       points_check(sweep)	      ?:
								sweep_begin(sweep);
	return EXIT_USAGE;
}

/* A busy host spoils the ranking. */
static void warn_of_drift(const struct sweep *sweep, const struct outcome *outcomes)
{
	const struct outcome *end = outcomes + sweep_runs(sweep);

	for (const struct outcome *a = outcomes; a < end; a++) {
		for (const struct outcome *b = outcomes; b < end && b < outcomes + MOST_COMPARED;
		     b++) {
			if (!a->step_ns || !b->step_ns || a->world != b->world ||
			    a->replicas != b->replicas ||
			    !compute_differs(a->step_ns, a->exposed_ns, b->step_ns, b->exposed_ns))
				continue;
			say("warning: runs %td and %td differ in compute_ms by over %.0f%% of a step; unless the job does, this host was busy",
			    b - outcomes + 1, a - outcomes + 1, 100 * MOST_DRIFT);
			return;
		}
	}
}

static int conclude(const struct sweep *sweep, const struct outcome *outcomes)
{
	size_t counts[OUTCOME_FAILED + 1] = {}, stepless = 0;

	for (size_t run = 0; run < sweep_runs(sweep); run++) {
		counts[outcomes[run].kind]++;
		stepless += outcomes[run].kind == OUTCOME_OK && !outcomes[run].step_ns;
	}
	results_print(sweep, outcomes);
	warn_of_drift(sweep, outcomes);
	if (stepless)
		say("warning: %zu of the runs ended without a steady step", stepless);
	say("%zu ok, %zu failed, %zu pending; see %s/results.csv, and \"trainemu report\" for charts",
	    counts[OUTCOME_OK], counts[OUTCOME_FAILED], counts[OUTCOME_PENDING], sweep->folder);
	return counts[OUTCOME_FAILED] ? EXIT_FAILURE : 0;
}

static int carry_out(const struct request *request)
{
	const struct sweep *sweep = &request->sweep;
	struct outcome *outcomes = must(calloc(sweep_runs(sweep), sizeof(*outcomes)));
	int status = 0;

	for (size_t run = 0; run < sweep_runs(sweep); run++)
		outcome_read(sweep, run, &outcomes[run]);
	if (!request->merge)
		status = (request->print ? sweep_print_all : sweep_run_all)(sweep, outcomes,
									    request->retry);
	status = results_save(sweep, outcomes) ?: status;
	if (!status && !request->print)
		status = conclude(sweep, outcomes);
	for (size_t run = 0; run < sweep_runs(sweep); run++)
		free(outcomes[run].note);
	free(outcomes);
	return status;
}

int sweep_main(int argc, char **argv)
{
	struct request request = { .sweep = { .repeats = 1,
					      .options = must(json_object_new_array()) } };
	int option, status = 0;

	while ((option = getopt_long(argc, argv, "+:h" CLUSTER_SHORT_OPTIONS, options, NULL)) != -1)
		status |= take_option(option, argv, &request);
	request.sweep.folder = request.run.out;
	request.sweep.cluster = &request.run.cluster;
	request.sweep.command = argv + optind;
	if (!status && request.run.help)
		fputs(help, stdout);
	else if (!status)
		status = check_request(&request) ?: carry_out(&request);
	sweep_free(&request.sweep);
	launch_free(&request.run, &request.launch);
	return finish_output(status);
}
