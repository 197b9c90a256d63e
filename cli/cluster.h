/* SPDX-License-Identifier: MIT */
/* The flags that describe a cluster, which every subcommand takes through getopt_long(). */
#ifndef CLI_CLUSTER_H
#define CLI_CLUSTER_H

#include <getopt.h>
#include <stdbool.h>

#include "libemu/config.h"

/* A subcommand numbers its own long options from 0x200. */
enum {
	CLUSTER_OPTION_WORLD = 0x100,
	CLUSTER_OPTION_FABRIC,
	CLUSTER_OPTION_RATE,
	CLUSTER_OPTION_LATENCY,
	CLUSTER_OPTION_SET,
	CLUSTER_OPTION_CONFIG,
};

#define CLUSTER_SHORT_OPTIONS "c:"

/* Entries for an array of struct option, without a comma after the last. */
/* clang-format off */
#define CLUSTER_LONG_OPTIONS                                             \
	{ "config", required_argument, NULL, CLUSTER_OPTION_CONFIG },    \
	{ "world", required_argument, NULL, CLUSTER_OPTION_WORLD },      \
	{ "fabric", required_argument, NULL, CLUSTER_OPTION_FABRIC },    \
	{ "rate", required_argument, NULL, CLUSTER_OPTION_RATE },        \
	{ "latency", required_argument, NULL, CLUSTER_OPTION_LATENCY },  \
	{ "set", required_argument, NULL, CLUSTER_OPTION_SET }
/* clang-format on */

#define CLUSTER_HELP                                                                      \
	"  -c, --config FILE        read the cluster from an INI file\n"                  \
	"  --world N                ranks in all\n"                                       \
	"  --fabric NAME            lay a preset below the rest, such as ethernet-100g\n" \
	"  --rate R                 each node's rate in each direction, such as 10gbit\n" \
	"  --latency T              one way, node to node, such as 25us\n"                \
	"  --set SECTION.KEY=VALUE  any setting, such as link.mtu=9000 or peer.17.delay=30ms\n"

/* Starts zeroed. It points into argv, and keeps the flags until their precedence can be applied. */
struct cluster_flags {
	struct cluster_argument *arguments;
	size_t nr_arguments;
};

/* Takes what getopt_long() returned, and optarg. False if the option is not one of these. */
bool cluster_flag(struct cluster_flags *flags, int option, const char *argument);

/*
 * Initialises @config and lays preset, file, flags and --set over it, in that order. Returns 0, or
 * EXIT_USAGE with every error on standard error. Either way @config may be freed.
 */
int cluster_resolve(struct cluster_flags *flags, struct emu_config *config);

/* Likewise, but returns the errors as lines, or NULL. Unless @whole, only those of single values.
 */
char *cluster_errors(const struct cluster_flags *flags, struct emu_config *config, bool whole);
/* Frees them, and returns the exit status. */
int say_errors(char *messages);

/* As cluster_flag(), for a word like --world=8. Any other is passed over. */
void cluster_flag_word(struct cluster_flags *flags, const char *word);
/*
 * Makes @whole of @flags and a GPU's presets, which may be empty. The @network is used only if the
 * flags give no link.rate. The @node lies over any network's preset, and under all else.
 */
void cluster_flags_with_gpu(struct cluster_flags *whole, const struct cluster_flags *flags,
			    const char *network, const char *node);
/* The flag's name, with its argument in *@text. */
const char *cluster_flag_at(const struct cluster_flags *flags, size_t index, const char **text);
void cluster_flags_free(struct cluster_flags *flags);

#endif
