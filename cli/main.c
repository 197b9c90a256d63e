// SPDX-License-Identifier: MIT
/* Finds the subcommand. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "cli/cli.h"
#include "libemu/array.h"
#include "libemu/spelling.h"

static const struct subcommand {
	const char *name;
	int (*main)(int argc, char **argv);
	const char *summary;
} subcommands[] = {
	{ "run", run_main, "run a job against emulated peers, and time its steps" },
	{ "sweep", sweep_main, "do that for each combination of settings" },
	{ "record", record_main, "keep the small messages of a short real run, for run to replay" },
	{ "validate", validate_main, "compare a run with real ranks on this host" },
	{ "trace", trace_main, "record the operations of a real job, with nothing emulated" },
	{ "up", up_main, "start a cluster that outlives one command" },
	{ "env", env_main, "print the lines that make a shell join it" },
	{ "show", show_main, "print a cluster's links, and what its operations wait for" },
	{ "link", link_main, "change its links while a job runs" },
	{ "down", down_main, "end it" },
	{ "check", check_main, "validate a cluster, and print its resolved configuration" },
	{ "collective", collective_main, "time one collective operation, without running a job" },
	{ "predict", predict_main, "model the step and the memory of one parallel strategy" },
	{ "search", search_main, "find the quickest strategies for a model and a cluster" },
	{ "calibrate", calibrate_main,
	  "fit a fabric to nccl-tests, or a GPU and stack to training runs" },
	{ "report", report_main, "summarise a run, or compare several" },
	{ "doctor", doctor_main, "check that this host and its PyTorch can be used" },
};

#define NR_SUBCOMMANDS EMU_LENGTH(subcommands)

static void usage(FILE *out)
{
	fputs("Usage: trainemu SUBCOMMAND [OPTION]...\n"
	      "       trainemu --help | --version\n"
	      "Tells how fast a training job would run on a cluster that you do not have.\n\n",
	      out);
	for (size_t i = 0; i < NR_SUBCOMMANDS; i++)
		fprintf(out, "  %-12s%s\n", subcommands[i].name, subcommands[i].summary);
	fputs("\nEach subcommand takes --help.\n\nExample:\n"
	      "  trainemu run --world 64 --rate 10gbit --latency 25us -- python train.py\n",
	      out);
}

static int unknown_subcommand(const char *name)
{
	const char *names[NR_SUBCOMMANDS], *nearest;

	for (size_t i = 0; i < NR_SUBCOMMANDS; i++)
		names[i] = subcommands[i].name;
	nearest = emu_nearest(name, names, NR_SUBCOMMANDS);
	if (nearest)
		say("unknown subcommand \"%s\"; did you mean \"%s\"?", name, nearest);
	else
		say("unknown subcommand \"%s\"; see \"trainemu --help\"", name);
	return EXIT_USAGE;
}

static void do_nothing(int number)
{
	(void)number;
}

/* A write past "ulimit -f" then fails with a reason. Unlike SIG_IGN, a job does not inherit this.
 */
static void survive_file_limit(void)
{
	if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
		signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
	survive_file_limit();
	if (argc < 2) {
		usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
		usage(stdout);
		return finish_output(0);
	}
	if (!strcmp(argv[1], "--version")) {
		puts("trainemu " TRAINEMU_VERSION);
		return finish_output(0);
	}
	if (!strcmp(argv[1], "--complete"))
		return complete_main(argc - 1, argv + 1);
	for (size_t i = 0; i < NR_SUBCOMMANDS; i++)
		if (!strcmp(argv[1], subcommands[i].name))
			return subcommands[i].main(argc - 1, argv + 1);
	return unknown_subcommand(argv[1]);
}
