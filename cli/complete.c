// SPDX-License-Identifier: MIT
/*
 * trainemu --complete LIST: what the shell's completion cannot read from --help. Only that script
 * uses it. A line is a word, and after a key come the values that it can have, if they are few.
 */
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "daemon/link_change.h"
#include "libemu/array.h"
#include "libemu/config_private.h"
#include "libemu/predict/model.h"
#include "libemu/predict/platform.h"
#include "libemu/preset.h"

enum {
	CLUSTER_KEYS,
	JOB_KEYS,
	CHANGE_KEYS
};

static void print_cluster_keys(void)
{
	for (const struct emu_option *option = emu_options; option < emu_options + EMU_NR_OPTIONS;
	     option++) {
		printf("%s.%s", option->section, option->key);
		for (int64_t i = option->min; option->type->words && i <= option->max; i++)
			printf(" %s", option->type->words[i]);
		puts(option->type->may_be_auto ? " auto" : option->type->path ? " FILE" : "");
	}
}

static void print_job_keys(const struct emu_keys *keys)
{
	for (const struct emu_key *key = keys->keys; key->name; key++) {
		printf("%s.%s", keys->section, key->name);
		for (const struct emu_choice *choice = key->choices; choice && choice->name;
		     choice++)
			if (emu_choice_name(key->choices, choice->value) == choice->name)
				printf(" %s", choice->name);
		putchar('\n');
	}
}

static void print_change_keys(void)
{
	static const char *const names[] = LINK_KEY_NAMES;

	for (size_t i = 0; i < EMU_LENGTH(names); i++)
		puts(names[i]);
}

static void print_presets(const char *kind)
{
	char *folder = format_text("share/trainemu/%s", kind), *directory = installed_path(folder);
	struct dirent **entries = NULL;
	int n = directory ? emu_preset_list(directory, &entries) : 0;

	for (int i = 0; i < n; i++) {
		puts(entries[i]->d_name);
		free(entries[i]);
	}
	free(entries);
	free(directory);
	free(folder);
}

int complete_main(int argc, char **argv)
{
	static const char *const lists[] = {
		[CLUSTER_KEYS] = "keys",
		[JOB_KEYS] = "job-keys",
		[CHANGE_KEYS] = "link-keys",
		"fabrics",
		"gpus",
		"models",
		"stacks",
	};
	int list = parse_choice(argv[0], argc == 2 ? argv[1] : "", lists, EMU_LENGTH(lists));

	if (list < 0)
		return EXIT_USAGE;
	if (list == CLUSTER_KEYS) {
		print_cluster_keys();
	} else if (list == JOB_KEYS) {
		print_job_keys(&emu_model_keys);
		print_job_keys(&emu_gpu_keys);
		print_job_keys(&emu_stack_keys);
	} else if (list == CHANGE_KEYS) {
		print_change_keys();
	} else {
		print_presets(lists[list]);
	}
	return finish_output(0);
}
