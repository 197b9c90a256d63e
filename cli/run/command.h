/* SPDX-License-Identifier: MIT */
/* The command line of the subcommands that run a job. */
#ifndef CLI_RUN_COMMAND_H
#define CLI_RUN_COMMAND_H

#include "cli/run/options.h"

enum {
	OPTION_STEPS = 0x300,
	OPTION_DURATION,
	OPTION_LAUNCHER,
	OPTION_REPLAY,
	OPTION_OVERRIDE,
	OPTION_MEASURE_STAGES,
};

/* clang-format off */
#define COMMAND_LONG_OPTIONS                                      \
	LAUNCH_LONG_OPTIONS,                                      \
	{ "steps", required_argument, NULL, OPTION_STEPS },       \
	{ "duration", required_argument, NULL, OPTION_DURATION }, \
	{ "launcher", no_argument, NULL, OPTION_LAUNCHER }

#define ANSWER_LONG_OPTIONS                                       \
	{ "replay", required_argument, NULL, OPTION_REPLAY },     \
	{ "override", required_argument, NULL, OPTION_OVERRIDE }

#define COMMAND_HELP                                                                        \
	"  --steps N                end the job after N steps; 7 or more can be trusted\n"  \
	"  --duration T             end the job after this long, such as 90s\n"             \
	"  --launcher               COMMAND starts all real ranks, as torchrun would\n"

#define ANSWER_HELP                                                                         \
	"  --replay DIR             take the peers' small messages from \"trainemu record\"\n" \
	"  --override OP:SIZE[:NTH]=TYPE:VALUE[,VALUE]...\n"                                \
	"                           the result of such operations, as in all_reduce:4b=int32:1\n"
/* clang-format on */

struct command {
	const char *help;
	const struct option *options;
	bool all_real;
	/* Returns the exit status. */
	int (*run)(struct launch *launch, const struct launch_request *request);
};

/* These return 0 or an exit status. The first takes what getopt_long() returned for @options. */
int command_option(int option, char **argv, const struct option *options,
		   struct launch_request *request, struct launch *launch);
int command_check(char **command, const char *subcommand);

/* torchrun's workers are the real ranks, unless --rank gives a range. */
void command_find_launcher(struct launch *launch);
/* Has only the first real rank started. Returns an exit status. */
int command_take_one_rank(struct launch *launch);

int command_main(int argc, char **argv, const struct command *command);

#endif
