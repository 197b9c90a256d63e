// SPDX-License-Identifier: MIT
/* trainemu predict: the step and the memory of one strategy, or of each row of a table. */
#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/predict/job.h"
#include "cli/report/tree.h"
#include "cli/out.h"

enum {
	OPTION_CSV = 0x300,
	OPTION_TIMELINE,
	OPTION_EVENTS,
	OPTION_FOLDER,
};

struct outputs {
	const char *csv, *timeline, *folder;
	bool events;
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu predict --model M --gpu G --global-batch B [OPTION]...\n"
	"       trainemu predict --csv FILE [OPTION]...\n"
	"Model a training step without running it. If they are not given, the degrees are 1, dp is the\n"
	"rest of the world, micro-batch is the quickest, and zero and recompute rise if need be.\n"
	"The cluster is the GPU's usual one, unless the options give a link's rate.\n"
	"\n"
	"  --csv FILE               predict each row of a table; the options fill its empty cells\n"
	"  --events                 also list the step's events\n"
	"  --timeline FILE          write each stage's timeline, for ui.perfetto.dev\n"
	"  --out DIR                keep the answer in a missing or empty folder, for \"trainemu report\"\n"
	REQUEST_HELP
	"\n"
	"Example:\n"
	"  trainemu predict --model gpt3-175b --gpu a100-80gb --world 1024 --tp 8 --pp 16 \\\n"
	"      --global-batch 1536 --micro-batch 1 --tokens 300B --price 2\n";
/* clang-format on */

static const struct option options[] = {
	{ "csv", required_argument, NULL, OPTION_CSV },
	{ "timeline", required_argument, NULL, OPTION_TIMELINE },
	{ "out", required_argument, NULL, OPTION_FOLDER },
	{ "events", no_argument, NULL, OPTION_EVENTS },
	{ 0 },
};

static int take_option(int option, const char *argument, void *context)
{
	struct outputs *outputs = context;

	if (option == OPTION_EVENTS)
		outputs->events = true;
	else if (option == OPTION_FOLDER)
		outputs->folder = argument;
	else
		*(option == OPTION_CSV ? &outputs->csv : &outputs->timeline) = argument;
	return 0;
}

static void print_text(const struct answer *answer, bool events)
{
	answer_print_job(answer);
	answer_print_step(answer);
	answer_print_stages(answer);
	if (events)
		answer_print_events(answer);
	answer_print_caveats(answer);
}

static int predict(const struct request *request, const struct outputs *outputs)
{
	struct requested_job job;
	struct answer answer = {};
	int status = job_of_request(&job, request);

	status = status ?:
			  say_errors(answer_find(&answer, request, &job.description,
						 &job.description.wishes));
	status = status ?: say_errors(answer_advise(&answer));
	if (!status && outputs->folder)
		status = folder_take(outputs->folder) ?:
							answer_save_folder(&answer, outputs->folder);
	if (!status && outputs->timeline)
		status = answer_save_timeline(&answer, outputs->timeline);
	if (!status && request->json)
		write_tree(stdout, answer_to_json(&answer));
	else if (!status)
		print_text(&answer, outputs->events);
	answer_free(&answer);
	catalog_free(&job.catalog);
	return status;
}

static int predict_table(const struct request *request, const struct outputs *outputs)
{
	struct emu_config config;
	int status = say_errors(cluster_errors(&request->cluster, &config, false));

	emu_config_free(&config);
	if (request->json || outputs->timeline || outputs->events || outputs->folder ||
	    request->nr_profiles || request->tokens)
		return say_errors(format_text(
			"--csv does not go with --json, --timeline, --events, --out, --tokens or --profile"));
	return status ?: answer_table(request, outputs->csv);
}

int predict_main(int argc, char **argv)
{
	struct outputs outputs = {};
	struct request request;
	int status = request_parse(&request, argc, argv, options, take_option, &outputs);

	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = (outputs.csv ? predict_table : predict)(&request, &outputs);
	request_free(&request);
	return finish_output(status);
}
