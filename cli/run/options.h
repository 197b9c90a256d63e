/* SPDX-License-Identifier: MIT */
/* The options that "run" and "up" share. */
#ifndef CLI_RUN_OPTIONS_H
#define CLI_RUN_OPTIONS_H

#include "cli/cluster.h"
#include "cli/flag.h"
#include "cli/run/launch.h"

/* A subcommand numbers its own from 0x300. */
enum {
	OPTION_RANK = 0x200,
	OPTION_ENGINE,
	OPTION_PREFIX,
	OPTION_OUT,
	OPTION_WATCHDOG,
	OPTION_SPIN,
};

/* clang-format off */
#define LAUNCH_LONG_OPTIONS                                       \
	CLUSTER_LONG_OPTIONS,                                     \
	{ "rank", required_argument, NULL, OPTION_RANK },         \
	{ "engine", required_argument, NULL, OPTION_ENGINE },     \
	{ "prefix", required_argument, NULL, OPTION_PREFIX },     \
	{ "out", required_argument, NULL, OPTION_OUT },           \
	{ "watchdog", required_argument, NULL, OPTION_WATCHDOG }, \
	{ "spin", no_argument, NULL, OPTION_SPIN },               \
	{ "help", no_argument, NULL, 'h' }

#define LAUNCH_HELP                                                                               \
	CLUSTER_HELP                                                                              \
	"  --rank R|A-B             the rank that really runs, or several (0)\n"                              \
	"  --engine auto|kernel|user\n"                                                           \
	"                           what moves the peers' bytes (auto: the kernel, if the\n"      \
	"                           module is loaded and you are root)\n"                         \
	"  --prefix A.B.C.D/N       the kernel engine's addresses (a free part of 198.18.0.0/15)\n" \
	"  --spin                   the user engine takes a whole processor, and is more punctual\n" \
	"  --out DIR                a missing or empty folder for the record and the report\n"    \
	"                           (trainemu-DATE-TIME)\n"                                       \
	"  --watchdog T             say what the job waits for after this long (10s)\n"
/* clang-format on */

/* Starts zeroed. */
struct launch_request {
	struct cluster_flags cluster;
	const char *out;
	int engine;
	bool all_real; /* unless --rank says otherwise; and they are a node unless that is given */
	bool measures_stages;
	bool help;
	bool garbled; /* after an unknown option, the words that follow mean nothing */
};

/* These return 0, or EXIT_USAGE after saying why. */
int parse_positive(const char *flag, value_parser *parse, int64_t *value);
/* Takes what getopt_long() returned for @options. */
int launch_option(int option, char **argv, const struct option *options,
		  struct launch_request *request, struct launch *launch);
/* After the last option: resolves the cluster, and chooses the engine. */
int launch_resolve(struct launch_request *request, struct launch *launch);

void launch_free(struct launch_request *request, struct launch *launch);

#endif
