// SPDX-License-Identifier: MIT
#include "cli/flag.h"

#include <strings.h>

#include "cli/cli.h"
#include "libemu/spelling.h"

int parse_flag(const char *flag, value_parser *parse, const char *text, int64_t *value)
{
	char why[EMU_WHY_MAX];

	if (!parse(text, value, why))
		return 0;
	say("%s: %s", flag, why);
	return EXIT_USAGE;
}

int parse_choice(const char *flag, const char *text, const char *const *choices, size_t count)
{
	char advice[EMU_WHY_MAX];

	for (size_t i = 0; i < count; i++)
		if (!strcasecmp(text, choices[i]))
			return (int)i;
	say("%s: unknown value \"%s\"; %s", flag, text,
	    emu_suggest(text, choices, count, advice, sizeof(advice)));
	return -1;
}
