/* SPDX-License-Identifier: MIT */
/* A subcommand's own flags: their values, and what is wrong with them. */
#ifndef CLI_FLAG_H
#define CLI_FLAG_H

#include <getopt.h>
#include <stddef.h>

#include "libemu/units.h"

typedef int value_parser(const char *text, int64_t *value, char why[EMU_WHY_MAX]);

/* Returns 0, or EXIT_USAGE after saying why. */
int parse_flag(const char *flag, value_parser *parse, const char *text, int64_t *value);

/* Returns the index of @text in any letter case, or -1 after saying why. */
int parse_choice(const char *flag, const char *text, const char *const *choices, size_t count);

/*
 * Explains a '?' or ':' from getopt_long(), whose option string starts with ":" or "+:" to keep it
 * quiet. Returns EXIT_USAGE.
 */
int bad_option(int option, char **argv, const struct option *options);

#endif
