// SPDX-License-Identifier: MIT
/* trainemu calibrate: a fabric file from the output of nccl-tests, or a fit to training runs. */
#include <sys/stat.h>

#include "cli/cli.h"
#include "cli/fabric_fit.h"
#include "cli/flag.h"
#include "cli/predict/fit.h"

/* clang-format off */
static const char help[] =
	"Usage: trainemu calibrate [OPTION]... FILE...\n"
	"Fit a fabric to the output of nccl-tests, and print it as a file for -c. A FILE may hold\n"
	"several runs, and - is standard input. Runs on one node fit [node], and the others [link].\n"
	"If FILE is a CSV of measured training runs, fit their GPUs and stacks instead, and print a\n"
	"file for --fitted.\n"
	"\n"
	"  --model M, --gpu G, --stack S  for the runs that do not name theirs\n"
	"  --afresh                 start from first principles, and not from the presets' own fit\n"
	CLUSTER_HELP
	"  -h, --help               print this help\n"
	"\n"
	"The options say what is known of the cluster. Give the nominal rates, by which NCCL tunes.\n"
	"\n"
	"Example:\n"
	"  trainemu calibrate --fabric infiniband-hdr one-node.log four-nodes.log > ours.ini\n"
	"  trainemu calibrate runs.csv > fitted.ini\n";
/* clang-format on */

static const struct option options[] = { CLUSTER_LONG_OPTIONS,
					 { "model", required_argument, NULL, REQUEST_OPTION_MODEL },
					 { "gpu", required_argument, NULL, REQUEST_OPTION_GPU },
					 { "stack", required_argument, NULL, REQUEST_OPTION_STACK },
					 { "afresh", no_argument, NULL, REQUEST_OPTION_AFRESH },
					 { "help", no_argument, NULL, 'h' },
					 { 0 } };

static bool is_for_runs(const struct request *request)
{
	return request->model || request->gpu || request->stack || request->afresh ||
	       request->nr_overrides || request->alone;
}

/* A pipe cannot be read twice, so it is always taken for nccl-tests. */
static int calibrate(const struct request *request, char **paths)
{
	char why[EMU_WHY_MAX];
	struct table table = {};
	int status = EXIT_USAGE;
	struct stat file;
	bool is_table;

	is_table = *paths && !stat(*paths, &file) && S_ISREG(file.st_mode) &&
		   table_open(&table, *paths, why) > 0;
	if (is_table && paths[1])
		say("give all training runs in one table, and no other file");
	else if (is_table)
		status = fit_table(request, &table, *paths);
	else if (is_for_runs(request))
		say("options for a model, a GPU or a stack need a table of training runs, in a regular file");
	else
		status = fit_fabric(&request->cluster, paths);
	emu_csv_close(&table.csv);
	return status;
}

int calibrate_main(int argc, char **argv)
{
	struct request request;
	int option, status = 0;

	request_init(&request);
	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		int result = request_option(&request, option, optarg);

		status |= result < 0 ? bad_option(option, argv, options) : result;
	}
	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = calibrate(&request, argv + optind);
	request_free(&request);
	return finish_output(status);
}
