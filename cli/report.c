// SPDX-License-Identifier: MIT
/* trainemu report, and the report at the end of trainemu run. */
#include "cli/report.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "cli/page/page.h"
#include "cli/report/combined.h"
#include "cli/report/summary.h"
#include "cli/report/text.h"
#include "libemu/text.h"

#define COMPARISON_PAGE "comparison.html"

enum {
	OPTION_PAGE = 0x400,
	OPTION_WITH,
};

struct report_request {
	char *const *dirs;
	size_t count;
	const char *page; /* or NULL */
	char **traces;	  /* with room for all arguments */
	size_t nr_traces;
};

static const char help[] =
	"Usage: trainemu report [OPTION]... DIR [DIR]...\n"
	"Explain the run, trace, prediction or sweep in DIR, or compare several runs or predictions.\n"
	"\n"
	"  --out FILE               write the page there, and nothing in DIR\n"
	"  --with FILE              also write DIR/combined.json for Perfetto: the run beside this\n"
	"                           trace from its torch.profiler. It can be repeated\n"
	"  -h, --help               print this help\n"
	"\n"
	"It prints a summary, and writes DIR/report.html, one page that needs no network. A run also\n"
	"gets DIR/trace.json (for Perfetto) and, if that is missing, DIR/report.json. Several are\n"
	"compared with the first, whose folder gets comparison.html.\n"
	"The exit status is 2 if a folder cannot be read, and 125 if a file cannot be written.\n"
	"\n"
	"Example:\n"
	"  trainemu report world-8 world-64 world-512\n";

static const struct option options[] = {
	{ "out", required_argument, NULL, OPTION_PAGE },
	{ "with", required_argument, NULL, OPTION_WITH },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

int report_finish_run(const char *dir)
{
	struct run run;
	int err = report_load(&run, dir);

	if (!err) {
		err = report_save(&run, REPORT_JSON, report_write_json);
		summarise_run(stderr, "trainemu: ", &run);
	}
	report_free(&run);
	return err;
}

void report_say_summary(const char *dir)
{
	struct run run;

	if (!report_load(&run, dir))
		summarise_run(stderr, "trainemu: ", &run);
	report_free(&run);
}

static int begin_page(struct draft *draft, const struct report_request *request, const char *kind)
{
	char *usual = path_in(*request->dirs, request->count > 1 ? COMPARISON_PAGE : REPORT_PAGE);
	int err = draft_begin(draft, request->page ?: usual);

	free(usual);
	if (!err)
		page_begin(draft->out, kind, request->count > 1 ? NULL : *request->dirs);
	return err;
}

/* @before and @after go round its path, which is printed. Returns an exit status. */
static int finish_page(struct draft *draft, const char *before, const char *after)
{
	char *path = safe_text(draft->path, FOR_TERMINAL);
	int err;

	page_end(draft->out);
	err = draft_finish(draft);
	if (!err)
		printf("%s%s%s\n", before, path, after);
	free(path);
	return err ? EXIT_TRAINEMU : 0;
}

/* What a later release has written is not replaced with less. */
static bool has_newer_report(const char *dir)
{
	char why[EMU_WHY_MAX], *path = path_in(dir, REPORT_JSON), *text = emu_text_read(path, why);
	struct json_object *json = text ? json_tokener_parse(text) : NULL;
	bool newer = is_too_new(json, path, REPORT_FORMAT);

	json_object_put(json);
	free(text);
	free(path);
	return newer;
}

static int save_run(const struct report_request *request, const struct run *run)
{
	struct digest digest;
	struct draft draft;

	if (!request->page && !exists_in(run->dir, REPORT_JSON) &&
	    report_save(run, REPORT_JSON, report_write_json))
		return EXIT_TRAINEMU;
	if (!request->page && report_save(run, REPORT_TRACE, report_write_trace))
		return EXIT_TRAINEMU;
	if (begin_page(&draft, request, run->record.traced ? "trace" : "run"))
		return EXIT_TRAINEMU;
	digest_run(&digest, run);
	page_run(draft.out, run, &digest);
	digest_free(&digest);
	return finish_page(&draft, "  files      ",
			   request->page ? "" : ", with report.json and trace.json beside it");
}

static int report_run(const struct report_request *request)
{
	struct run run;
	int status = EXIT_USAGE;

	if (!report_load(&run, *request->dirs) && (request->page || !has_newer_report(run.dir)))
		status = request->nr_traces ?
				 report_combine(&run, request->traces, request->nr_traces) :
				 0;
	if (!status) {
		summarise_run(stdout, "", &run);
		status = save_run(request, &run);
	}
	if (!status && request->nr_traces)
		puts("             and " COMBINED_FILE ", which has the job's own trace too");
	report_free(&run);
	return status;
}

static int save_prediction(const struct report_request *request,
			   const struct prediction *prediction)
{
	struct digest digest;
	struct draft draft;

	if (begin_page(&draft, request, "prediction"))
		return EXIT_TRAINEMU;
	digest_prediction(&digest, prediction);
	page_prediction(draft.out, prediction, &digest);
	digest_free(&digest);
	return finish_page(&draft, "  files      ", "");
}

static int report_prediction(const struct report_request *request)
{
	struct prediction prediction;
	int status = EXIT_USAGE;

	if (!prediction_load(&prediction, *request->dirs)) {
		summarise_prediction(stdout, &prediction);
		status = save_prediction(request, &prediction);
	}
	prediction_free(&prediction);
	return status;
}

static int report_sweep(const struct report_request *request)
{
	struct sweep_report report;
	struct draft draft;
	int status = EXIT_USAGE;

	if (!sweep_report_load(&report, *request->dirs)) {
		sweep_report_print(&report);
		status = begin_page(&draft, request, "sweep") ? EXIT_TRAINEMU : 0;
	}
	if (!status) {
		page_sweep(draft.out, &report);
		status = finish_page(&draft, "See ", "");
	}
	sweep_report_free(&report);
	return status;
}

static int load_comparison(struct comparison *comparison, const struct report_request *request)
{
	int err = 0;

	for (size_t i = 0; i < request->count; i++) {
		struct digest digest;

		if (exists_in(request->dirs[i], PLAN_FILE)) {
			complain(request->dirs[i],
				 "a sweep is reported alone; to compare, name its runs");
			err = -1;
			continue;
		}
		err |= digest_load(&digest, request->dirs[i], comparison_has_room(comparison));
		comparison_add(comparison, &digest);
	}
	return err;
}

static int report_comparison(const struct report_request *request)
{
	struct comparison comparison = {};
	struct draft draft;
	int status = load_comparison(&comparison, request) ? EXIT_USAGE : 0;

	if (!status) {
		comparison_print(&comparison);
		status = begin_page(&draft, request, "comparison") ? EXIT_TRAINEMU : 0;
	}
	if (!status) {
		page_comparison(draft.out, &comparison);
		status = finish_page(&draft, "\nSee ", "");
	}
	comparison_free(&comparison);
	/* Folders that can only be read can still be compared. */
	if (status != EXIT_TRAINEMU || request->page)
		return status;
	say("warning: there is no page; name a file for it with --out");
	return 0;
}

/* A slip of the hand must not cost a record. */
static bool may_replace(const char *path)
{
	char start[sizeof(PAGE_START)] = "";
	struct stat status;
	FILE *file;

	if (lstat(path, &status))
		return true;
	file = S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
	if (file && !fread(start, 1, sizeof(start) - 1, file) && !status.st_size)
		strcpy(start, PAGE_START);
	if (file)
		fclose(file);
	if (!strcmp(start, PAGE_START))
		return true;
	complain(path, "--out replaces only a page of trainemu's; name a new file");
	return false;
}

static bool names_a_file(const struct report_request *request)
{
	for (size_t i = 0; i < request->count; i++) {
		struct stat status;

		if (stat(request->dirs[i], &status) || S_ISDIR(status.st_mode))
			continue;
		complain(request->dirs[i], "it is a file; give the folder that it is in");
		return true;
	}
	return false;
}

static int carry_out(const struct report_request *request)
{
	if (!request->count) {
		say("report needs the folder of a run, a prediction or a sweep; see \"trainemu report --help\"");
		return EXIT_USAGE;
	}
	if (request->nr_traces &&
	    (request->count > 1 || request->page || exists_in(*request->dirs, PLAN_FILE) ||
	     exists_in(*request->dirs, PREDICTION_FILE))) {
		say("--with goes with one run and no --out, and each trace needs a --with of its own");
		return EXIT_USAGE;
	}
	if (names_a_file(request))
		return EXIT_USAGE;
	if (request->page && !may_replace(request->page))
		return EXIT_USAGE;
	if (request->count > 1)
		return report_comparison(request);
	if (exists_in(*request->dirs, PLAN_FILE))
		return report_sweep(request);
	return (exists_in(*request->dirs, PREDICTION_FILE) ? report_prediction :
							     report_run)(request);
}

static int report(int argc, char **argv, char **traces)
{
	struct report_request request = { .traces = traces };
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return 0;
		}
		if (option == OPTION_PAGE)
			request.page = optarg;
		else if (option == OPTION_WITH)
			traces[request.nr_traces++] = optarg;
		else
			return bad_option(option, argv, options);
	}
	request.dirs = argv + optind;
	request.count = argc - optind;
	return carry_out(&request);
}

int report_main(int argc, char **argv)
{
	char **traces = must(calloc(argc, sizeof(*traces)));
	int status = report(argc, argv, traces);

	free(traces);
	return finish_output(status);
}
