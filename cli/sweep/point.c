// SPDX-License-Identifier: MIT
/* One combination of the varied settings, as a configuration and as a command. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/sweep/sweep.h"

#define PLACEHOLDER "{world}"

/* As an option of "trainemu run". Free it. */
static char *option_for(const char *key, const char *value)
{
	if (!strcasecmp(key, "fabric"))
		return format_text("--fabric=%s", value);
	return format_text("--set=%s=%s", sweep_full_key(key), value);
}

static int check_value(const char *key, const char *value)
{
	char *option = option_for(key, value), *errors;
	struct cluster_flags flags = {};
	struct emu_config config;

	cluster_flag_word(&flags, option);
	errors = cluster_errors(&flags, &config, false);
	if (errors)
		say("--vary%.*s", (int)strcspn(errors + strcspn(errors, " :"), "\n"),
		    errors + strcspn(errors, " :"));
	emu_config_free(&config);
	cluster_flags_free(&flags);
	free(option);
	if (!errors)
		return 0;
	free(errors);
	return EXIT_USAGE;
}

/* Takes over @word. */
static void add_word(struct json_object *words, char *word)
{
	json_object_array_add(words, json_object_new_string(word));
	free(word);
}

static char *with_world(const char *word, int64_t world)
{
	char *text = must(strdup(word)), *place;

	while ((place = strstr(text, PLACEHOLDER))) {
		char *next = format_text("%.*s%" PRId64 "%s", (int)(place - text), text, world,
					 place + strlen(PLACEHOLDER));

		free(text);
		text = next;
	}
	return text;
}

static void add_varied(const struct sweep *sweep, size_t run, bool fabric,
		       struct json_object *words)
{
	for (size_t i = 0; i < sweep->nr_varied; i++)
		if (!strcasecmp(sweep->varied[i].key, "fabric") == fabric)
			add_word(words,
				 option_for(sweep->varied[i].key, sweep_value(sweep, run, i)));
}

static struct json_object *first_words(const struct sweep *sweep, size_t run)
{
	struct json_object *words = must(json_object_new_array());

	add_word(words, must(realpath("/proc/self/exe", NULL)));
	json_object_array_add(words, json_object_new_string("run"));
	for (size_t i = 0; i < json_object_array_length(sweep->options); i++) {
		struct json_object *option = json_object_array_get_idx(sweep->options, i);

		if (strcmp(json_object_get_string(option), VARIED_FABRIC) != 0)
			json_object_array_add(words, json_object_get(option));
		else
			add_varied(sweep, run, true, words);
	}
	add_varied(sweep, run, false, words);
	return words;
}

struct json_object *point_command(const struct sweep *sweep, size_t run, char **errors)
{
	struct json_object *words = first_words(sweep, run);
	char *folder = sweep_path(sweep, run, "");
	struct cluster_flags flags = {};
	struct emu_config config;

	for (size_t i = 0; i < json_object_array_length(words); i++)
		cluster_flag_word(&flags,
				  json_object_get_string(json_object_array_get_idx(words, i)));
	*errors = cluster_errors(&flags, &config, true);
	add_word(words, format_text("--out=%s", folder));
	json_object_array_add(words, json_object_new_string("--"));
	for (char **word = sweep->command; *word; word++)
		add_word(words, with_world(*word, config.world));
	emu_config_free(&config);
	cluster_flags_free(&flags);
	free(folder);
	if (!*errors)
		return words;
	json_object_put(words);
	return NULL;
}

/* Files and options beat presets, also one that is varied. */
static void warn_of_fixed_rate(const struct sweep *sweep)
{
	struct cluster_flags flags = {};
	struct emu_config config;
	bool varied = false;

	for (size_t i = 0; i < json_object_array_length(sweep->options); i++) {
		const char *word =
			json_object_get_string(json_object_array_get_idx(sweep->options, i));

		varied |= !strcmp(word, VARIED_FABRIC);
		if (strncmp(word, "--fabric=", strlen("--fabric=")) != 0)
			cluster_flag_word(&flags, word);
	}
	free(cluster_errors(&flags, &config, false));
	if (varied && emu_config_given(&config, "link", "rate"))
		say("warning: link.rate is given by a file or an option, so every varied fabric has that rate");
	emu_config_free(&config);
	cluster_flags_free(&flags);
}

int points_check(const struct sweep *sweep)
{
	char *errors = NULL;
	int status = 0;

	for (size_t i = 0; i < sweep->nr_varied; i++) {
		int wrong = 0;

		for (size_t k = 0; k < sweep->varied[i].count && !wrong; k++)
			wrong = check_value(sweep->varied[i].key, sweep->varied[i].values[k]);
		status |= wrong;
	}
	warn_of_fixed_rate(sweep);
	for (size_t run = 0; !status && run < sweep_runs(sweep) / sweep->repeats; run++) {
		free(errors);
		json_object_put(point_command(sweep, run, &errors));
		if (!errors)
			return 0;
	}
	return status | say_errors(errors);
}
