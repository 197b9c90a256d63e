/* SPDX-License-Identifier: MIT */
/* The values of a subcommand's own flags. */
#ifndef CLI_FLAG_H
#define CLI_FLAG_H

#include <stddef.h>

#include "libemu/units.h"

typedef int value_parser(const char *text, int64_t *value, char why[EMU_WHY_MAX]);

/* Returns 0, or EXIT_USAGE after saying why. */
int parse_flag(const char *flag, value_parser *parse, const char *text, int64_t *value);

/* Returns the index of @text in any letter case, or -1 after saying why. */
int parse_choice(const char *flag, const char *text, const char *const *choices, size_t count);

#endif
