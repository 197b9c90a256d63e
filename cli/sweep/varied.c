// SPDX-License-Identifier: MIT
/* What a sweep varies, and the runs that follow from that. */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/report/text.h"
#include "cli/sweep/sweep.h"
#include "libemu/array.h"
#include "libemu/text.h"

/* It may come from a file. */
static void refuse_key(const char *key, const char *why)
{
	char *safe = safe_text(key, FOR_TERMINAL);

	say("--vary: %s %s", safe, why);
	free(safe);
}

static int add_values(struct varied *varied, char *list)
{
	while (list) {
		char *value = must(strdup(emu_text_trim(strsep(&list, ","))));

		must_succeed(EMU_APPEND(varied->values, varied->count, &value));
		if (!*value) {
			refuse_key(varied->key, "has an empty value");
			return EXIT_USAGE;
		}
	}
	return 0;
}

const char *sweep_full_key(const char *key)
{
	static const char *const keys[] = { "cluster.world", "link.rate", "link.latency" };

	for (size_t i = 0; i < EMU_LENGTH(keys); i++)
		if (!strcasecmp(key, strchr(keys[i], '.') + 1))
			return keys[i];
	return key;
}

int sweep_vary(struct sweep *sweep, const char *text)
{
	char *copy = must(strdup(text)), *list = copy, *key = emu_text_trim(strsep(&list, "="));
	int status = EXIT_USAGE;
	size_t same = 0;

	while (same < sweep->nr_varied &&
	       strcasecmp(sweep_full_key(sweep->varied[same].key), sweep_full_key(key)) != 0)
		same++;
	if (!list) {
		say("--vary: expected SECTION.KEY=A,B,C, such as link.rate=1gbit,10gbit");
	} else if (same < sweep->nr_varied) {
		refuse_key(key, "is varied twice");
	} else if (sweep->nr_varied == MAX_VARIED) {
		say("--vary: at most %d settings can be varied", MAX_VARIED);
	} else {
		if (!strcasecmp(key, "fabric"))
			json_object_array_add(sweep->options,
					      json_object_new_string(VARIED_FABRIC));
		sweep->varied[sweep->nr_varied].key = must(strdup(key));
		status = add_values(&sweep->varied[sweep->nr_varied++], list);
	}
	free(copy);
	return status;
}

void sweep_forget_varied(struct sweep *sweep)
{
	for (struct varied *varied = sweep->varied; varied < sweep->varied + sweep->nr_varied;
	     varied++) {
		while (varied->count)
			free(varied->values[--varied->count]);
		free(varied->values);
		free(varied->key);
		*varied = (struct varied){};
	}
	sweep->nr_varied = 0;
}

void sweep_free(struct sweep *sweep)
{
	sweep_forget_varied(sweep);
	json_object_put(sweep->options);
}

size_t sweep_runs(const struct sweep *sweep)
{
	size_t runs = sweep->repeats > MAX_RUNS ? MAX_RUNS + 1 : sweep->repeats;

	for (size_t i = 0; i < sweep->nr_varied && runs <= MAX_RUNS; i++)
		runs *= sweep->varied[i].count;
	return runs;
}

/* The last setting changes fastest. Repeats come last, so a drift of the host meets all points. */
const char *sweep_value(const struct sweep *sweep, size_t run, size_t varied)
{
	for (size_t i = varied + 1; i < sweep->nr_varied; i++)
		run /= sweep->varied[i].count;
	return sweep->varied[varied].values[run % sweep->varied[varied].count];
}

char *sweep_path(const struct sweep *sweep, size_t run, const char *suffix)
{
	return format_text("%s/run-%03zu%s", sweep->folder, run + 1, suffix);
}
