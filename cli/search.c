// SPDX-License-Identifier: MIT
/* trainemu search: the quickest strategies for a model, a batch and a cluster. */
#include "cli/cli.h"
#include "cli/flag.h"
#include "cli/predict/crew.h"
#include "cli/predict/job.h"
#include "cli/predict/ranking.h"

enum {
	OPTION_TOP = 0x300,
	OPTION_THREADS,
};

struct limits {
	int64_t top, threads;
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu search --model M --gpu G --world N --global-batch B [OPTION]...\n"
	"Rank every strategy that the stack can run. What the options give of a strategy stays fixed.\n"
	"Ctrl-C prints the best so far.\n"
	"\n"
	"  --top K                  how many to list (10)\n"
	"  --threads N              how many to search with (one for each processor)\n"
	REQUEST_HELP
	"\n"
	"Example:\n"
	"  trainemu search --model llama3-70b --gpu h100 --world 512 --global-batch 1024\n";
/* clang-format on */

static const struct option options[] = {
	{ "top", required_argument, NULL, OPTION_TOP },
	{ "threads", required_argument, NULL, OPTION_THREADS },
	{ 0 },
};

static int take_option(int option, const char *argument, void *context)
{
	struct limits *limits = context;
	const char *flag = option == OPTION_TOP ? "--top" : "--threads";
	int64_t *value = option == OPTION_TOP ? &limits->top : &limits->threads;

	if (parse_flag(flag, emu_parse_count, argument, value))
		return EXIT_USAGE;
	return *value ? 0 : say_errors(format_text("%s must be at least 1", flag));
}

static struct effort search_all(struct ranking *ranking, const struct limits *limits)
{
	const struct description *description = ranking->description;
	struct emu_search *search = &ranking->search;
	struct effort effort;

	must_succeed(!emu_search_begin(search, &description->wishes));
	effort = crew_search(search, description->site->predictor, limits->threads);
	if (!search->tally.feasible && !effort.signal && !effort.err &&
	    description->wishes.swap == EMU_AUTO) {
		search->swaps = true;
		effort = crew_search(search, description->site->predictor, limits->threads);
	}
	effort.err =
		effort.err ?: emu_search_rank(search, description->site->predictor, limits->top);
	ranking->complete = !effort.signal;
	return effort;
}

static int rank(const struct request *request, const struct description *description,
		const struct limits *limits)
{
	struct ranking ranking = { request, description, .search.job = &description->job };
	struct effort effort = search_all(&ranking, limits);
	int status = effort.signal ? 128 + effort.signal : 0;

	if (effort.err) {
		status = say_errors(timing_failure(description->job.cluster, effort.err));
	} else if (!ranking.search.nr_families) {
		say(effort.signal ? "no strategy had fitted yet" : "no strategy divides and fits");
		ranking_print_rejections(&ranking, stderr);
		status = status ?: EXIT_USAGE;
	}
	if (!effort.err && request->json)
		ranking_print_json(&ranking);
	else if (!effort.err && ranking.search.nr_families)
		ranking_print(&ranking);
	free(ranking.search.families);
	return status;
}

static int search(const struct request *request, const struct limits *limits)
{
	struct requested_job job;
	int status = job_of_request(&job, request);

	status = status ?: rank(request, &job.description, limits);
	catalog_free(&job.catalog);
	return status;
}

int search_main(int argc, char **argv)
{
	struct limits limits = { .top = 10 };
	struct request request;
	int status = request_parse(&request, argc, argv, options, take_option, &limits);

	request.searches = true;
	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = search(&request, &limits);
	request_free(&request);
	return finish_output(status);
}
