// SPDX-License-Identifier: MIT
/* trainemu report, and the report at the end of trainemu run. */
#include "cli/report.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/report/run.h"
#include "cli/report/text.h"

#define REPORT_JSON "report.json"

static const char help[] =
	"Usage: trainemu report DIR [DIR]...\n"
	"Summarise the run that was recorded in DIR, or compare several.\n"
	"\n"
	"  -h, --help               print this help\n"
	"\n"
	"For one run it also writes DIR/report.html, DIR/trace.json (for Perfetto) and, if that\n"
	"is missing, DIR/report.json. Several runs are compared with the first.\n"
	"The exit status is 2 if a record cannot be read, and 125 if a file cannot be written.\n"
	"\n"
	"Example:\n"
	"  trainemu report world-8 world-64 world-512\n";

static const struct option options[] = {
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static void say_summary(const struct run *run)
{
	char *text;
	size_t size;
	FILE *out = must(open_memstream(&text, &size));

	report_write_summary(out, run);
	/* One write, in case a child of the job is still printing. */
	fprintf(stderr, "trainemu: %s", close_text(out, &text));
	free(text);
}

int report_finish_run(const char *dir)
{
	struct run run;
	int err = report_load(&run, dir);

	if (!err) {
		err = report_save(&run, REPORT_JSON, report_write_json);
		say_summary(&run);
	}
	report_free(&run);
	return err;
}

void report_say_summary(const char *dir)
{
	struct run run;

	if (!report_load(&run, dir))
		say_summary(&run);
	report_free(&run);
}

static int save_files(const struct run *run)
{
	if (!report_exists(run, REPORT_JSON) && report_save(run, REPORT_JSON, report_write_json))
		return EXIT_TRAINEMU;
	if (report_save(run, "report.html", report_write_html) ||
	    report_save(run, "trace.json", report_write_trace))
		return EXIT_TRAINEMU;
	puts("  files      report.html, report.json and trace.json, in that folder");
	return 0;
}

static int report_one(const char *dir)
{
	struct run run;
	int status = EXIT_USAGE;

	if (!report_load(&run, dir)) {
		report_write_summary(stdout, &run);
		status = save_files(&run);
	}
	report_free(&run);
	return status;
}

static int report(int argc, char **argv)
{
	int option;

	opterr = 0;
	option = getopt_long(argc, argv, ":h", options, NULL);
	if (option == 'h') {
		fputs(help, stdout);
		return 0;
	}
	if (option != -1)
		return bad_option(option, argv, options);
	if (optind == argc) {
		say("report needs the folder of a run; see \"trainemu report --help\"");
		return EXIT_USAGE;
	}
	if (optind + 1 == argc)
		return report_one(argv[optind]);
	return report_compare(argv + optind, argc - optind) ? EXIT_USAGE : 0;
}

int report_main(int argc, char **argv)
{
	return finish_output(report(argc, argv));
}
