// SPDX-License-Identifier: MIT
#include "cli/cluster.h"

#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/preset.h"
#include "libemu/text.h"
#include "libemu/loaded.h"

/* From the weakest to the strongest. Within a layer, the order of the command line holds. */
enum layer {
	LAYER_PRESET,
	LAYER_FILE,
	LAYER_FLAG,
	LAYER_SET,
	NR_LAYERS,
};

struct flag {
	int option;
	enum layer layer;
	const char *name;
	const char *section, *key; /* of a LAYER_FLAG */
};

struct cluster_argument {
	const struct flag *flag;
	const char *text;
};

static const struct flag known_flags[] = {
	{ CLUSTER_OPTION_FABRIC, LAYER_PRESET, "--fabric", NULL, NULL },
	{ 'c', LAYER_FILE, "-c", NULL, NULL },
	{ CLUSTER_OPTION_CONFIG, LAYER_FILE, "--config", NULL, NULL },
	{ CLUSTER_OPTION_WORLD, LAYER_FLAG, "--world", "cluster", "world" },
	{ CLUSTER_OPTION_RATE, LAYER_FLAG, "--rate", "link", "rate" },
	{ CLUSTER_OPTION_LATENCY, LAYER_FLAG, "--latency", "link", "latency" },
	{ CLUSTER_OPTION_SET, LAYER_SET, "--set", NULL, NULL },
	{ 0 },
};

bool cluster_flag(struct cluster_flags *flags, int option, const char *argument)
{
	const struct flag *flag = known_flags;

	while (flag->name && flag->option != option)
		flag++;
	if (!flag->name)
		return false;
	flags->arguments = must(
		reallocarray(flags->arguments, flags->nr_arguments + 1, sizeof(*flags->arguments)));
	flags->arguments[flags->nr_arguments++] = (struct cluster_argument){ flag, argument };
	return true;
}

void cluster_flag_word(struct cluster_flags *flags, const char *word)
{
	size_t length = strcspn(word, "=");

	for (const struct flag *flag = known_flags; flag->name && word[length]; flag++)
		if (!strncmp(flag->name, word, length) && !flag->name[length])
			cluster_flag(flags, flag->option, word + length + 1);
}

void cluster_flags_free(struct cluster_flags *flags)
{
	free(flags->arguments);
	*flags = (struct cluster_flags){ 0 };
}

static int apply_fabric(struct emu_config *config, const char *name, FILE *errors)
{
	char why[EMU_PRESET_WHY_MAX];
	char *path = preset_path("share/trainemu/fabrics", name, why);
	int count;

	if (!path) {
		fprintf(errors, "--fabric: %s\n", why);
		return 1;
	}
	count = emu_config_read(config, path, errors);
	free(path);
	return count;
}

static int apply_set(struct emu_config *config, const char *text, FILE *errors)
{
	char *copy = must(strdup(text)), *value = copy;
	char *section = strsep(&value, "="), *dot = strrchr(section, '.');
	char origin[128];
	int count = 1;

	snprintf(origin, sizeof(origin), "--set %.100s", section);
	if (dot && value) {
		*dot = '\0';
		count = emu_config_set(config, emu_text_trim(section), emu_text_trim(dot + 1),
				       emu_text_trim(value), origin, errors);
	} else {
		fprintf(errors, "%s: expected SECTION.KEY=VALUE, such as link.mtu=9000\n", origin);
	}
	free(copy);
	return count;
}

static int apply(struct emu_config *config, const struct cluster_argument *argument, FILE *errors)
{
	const struct flag *flag = argument->flag;

	switch (flag->layer) {
	case LAYER_PRESET:
		return apply_fabric(config, argument->text, errors);
	case LAYER_FILE:
		return emu_config_read(config, argument->text, errors);
	case LAYER_FLAG:
		return emu_config_set(config, flag->section, flag->key, argument->text, flag->name,
				      errors);
	default:
		return apply_set(config, argument->text, errors);
	}
}

static int lay(const struct cluster_flags *flags, struct emu_config *config, FILE *errors)
{
	int count = 0;

	emu_config_init(config);
	for (enum layer layer = 0; layer < NR_LAYERS; layer++) {
		for (size_t i = 0; i < flags->nr_arguments; i++) {
			if (flags->arguments[i].flag->layer == layer)
				count += apply(config, &flags->arguments[i], errors);
		}
	}
	return count;
}

char *cluster_errors(const struct cluster_flags *flags, struct emu_config *config, bool whole)
{
	char *messages;
	size_t size;
	FILE *errors = must(open_memstream(&messages, &size));
	int count = lay(flags, config, errors);

	if (whole && !(count + emu_config_check(config, errors)))
		emu_config_load(config, errors);
	fclose(errors);
	if (*(char *)must(messages))
		return messages;
	free(messages);
	return NULL;
}

static bool gives_rate(const struct cluster_flags *flags)
{
	struct emu_config config;
	bool given;

	free(cluster_errors(flags, &config, false));
	given = emu_config_given(&config, "link", "rate");
	emu_config_free(&config);
	return given;
}

static void copy_flags(struct cluster_flags *to, const struct cluster_flags *from, bool networks)
{
	for (size_t i = 0; i < from->nr_arguments; i++) {
		const struct cluster_flags one = { &from->arguments[i], 1 };
		const struct flag *flag = one.arguments->flag;

		if (networks == (flag->layer == LAYER_PRESET && gives_rate(&one)))
			cluster_flag(to, flag->option, one.arguments->text);
	}
}

void cluster_flags_with_gpu(struct cluster_flags *whole, const struct cluster_flags *flags,
			    const char *network, const char *node)
{
	*whole = (struct cluster_flags){};
	if (*network && !gives_rate(flags))
		cluster_flag(whole, CLUSTER_OPTION_FABRIC, network);
	copy_flags(whole, flags, true);
	if (*node)
		cluster_flag(whole, CLUSTER_OPTION_FABRIC, node);
	copy_flags(whole, flags, false);
}

const char *cluster_flag_at(const struct cluster_flags *flags, size_t index, const char **text)
{
	*text = flags->arguments[index].text;
	return flags->arguments[index].flag->name;
}

int say_errors(char *messages)
{
	int status = messages ? EXIT_USAGE : 0;

	for (char *cursor = messages, *line; messages && (line = emu_text_line(&cursor));)
		say("%s", line);
	free(messages);
	return status;
}

int cluster_resolve(struct cluster_flags *flags, struct emu_config *config)
{
	return say_errors(cluster_errors(flags, config, true));
}
