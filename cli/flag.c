// SPDX-License-Identifier: MIT
#include "cli/flag.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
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

/* @word is a long option as typed, without its dashes and value. */
static void explain_long_option(const char *word, const char *command, const struct option *options)
{
	const char **names, *nearest, *matches[2];
	size_t n = 0, nr_matches = 0;

	while (options[n].name)
		n++;
	names = must(calloc(n + 1, sizeof(*names)));
	for (size_t i = 0; i < n; i++) {
		names[i] = options[i].name;
		if (nr_matches < 2 && !strncmp(names[i], word, strlen(word)))
			matches[nr_matches++] = names[i];
	}
	nearest = emu_nearest(word, names, n);
	if (nr_matches == 2 && *word)
		say("--%s is ambiguous; did you mean --%s or --%s?", word, matches[0], matches[1]);
	else if (nearest)
		say("unknown option --%s; did you mean --%s?", word, nearest);
	else
		say("unknown option --%s; see trainemu %s --help", word, command);
	free(names);
}

/* optopt also holds an unknown letter, and then @typed may be the word before it. */
static bool has_needless_value(const char *typed, const struct option *options)
{
	size_t length = strcspn(typed, "=");

	if (strncmp(typed, "--", 2) != 0 || !typed[length])
		return false;
	for (; options->name; options++) {
		if (options->val == optopt && !strncmp(options->name, typed + 2, length - 2))
			return true;
	}
	return false;
}

int bad_option(int option, char **argv, const struct option *options)
{
	const char *typed = argv[optind - 1];
	char *name = must(strndup(typed, strcspn(typed, "=")));

	if (option == ':')
		say("%s needs a value", name);
	else if (!optopt)
		explain_long_option(name + strspn(name, "-"), argv[0], options);
	else if (has_needless_value(typed, options))
		say("%s takes no value", name);
	else
		say("unknown option -%c; see trainemu %s --help", optopt, argv[0]);
	free(name);
	return EXIT_USAGE;
}
