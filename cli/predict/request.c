// SPDX-License-Identifier: MIT
#include "cli/predict/request.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "libemu/array.h"
#include "libemu/text.h"

#define MAX_OPTIONS 64

static const struct option shared_options[] = {
	CLUSTER_LONG_OPTIONS,
	{ "model", required_argument, NULL, REQUEST_OPTION_MODEL },
	{ "gpu", required_argument, NULL, REQUEST_OPTION_GPU },
	{ "stack", required_argument, NULL, REQUEST_OPTION_STACK },
	{ "framework", required_argument, NULL, REQUEST_OPTION_STACK },
	{ "seq-len", required_argument, NULL, REQUEST_OPTION_SEQ_LEN },
	{ "fitted", required_argument, NULL, REQUEST_OPTION_FITTED },
	{ "afresh", no_argument, NULL, REQUEST_OPTION_AFRESH },
	{ "profile", required_argument, NULL, REQUEST_OPTION_PROFILE },
	{ "profiled", required_argument, NULL, REQUEST_OPTION_PROFILED },
	{ "tokens", required_argument, NULL, REQUEST_OPTION_TOKENS },
	{ "price", required_argument, NULL, REQUEST_OPTION_PRICE },
	{ "json", no_argument, NULL, REQUEST_OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
};

struct options {
	struct option list[MAX_OPTIONS];
	char names[MAX_OPTIONS][EMU_NAME_MAX];
};

void request_init(struct request *request)
{
	*request = (struct request){};
	emu_keys_init(&emu_strategy_keys, &request->wishes);
}

void request_free(struct request *request)
{
	cluster_flags_free(&request->cluster);
	free(request->overrides);
}

static int add_override(struct request *request, struct override override, const char *flag,
			const char *name)
{
	union {
		struct emu_model model;
		struct emu_gpu gpu;
		struct emu_stack stack;
		struct emu_strategy strategy;
	} trial;
	char why[EMU_WHY_MAX];

	override.key = emu_key_find(override.keys, name, why);
	if (!override.key || emu_key_parse(override.key, &trial, override.text, why)) {
		say("%s: %s", flag, why);
		return EXIT_USAGE;
	}
	must_succeed(EMU_APPEND(request->overrides, request->nr_overrides, &override));
	return 0;
}

/* @text is KEY=VALUE, for the first of @keys or else the second. */
static int add_assignment(struct request *request, const struct emu_keys *const keys[2],
			  size_t profile, const char *flag, const char *text)
{
	const char *equals = strchr(text, '=');
	char why[EMU_WHY_MAX], name[EMU_NAME_MAX];
	struct override override = { .profile = profile };

	if (!equals) {
		say("%s: \"%.40s\" lacks =VALUE", flag, text);
		return EXIT_USAGE;
	}
	snprintf(name, sizeof(name), "%.*s", (int)(equals - text), text);
	override.text = equals + 1;
	override.keys = keys[keys[1] && emu_key_find(keys[1], emu_text_trim(name), why)];
	return add_override(request, override, flag, emu_text_trim(name));
}

static int add_setting(struct request *request, int option, const char *argument)
{
	const struct emu_keys *const sections[] = { &emu_model_keys, &emu_gpu_keys,
						    &emu_stack_keys };

	for (size_t i = 0; option == CLUSTER_OPTION_SET && i < EMU_LENGTH(sections); i++) {
		size_t length = strlen(sections[i]->section);

		if (!strncasecmp(argument, sections[i]->section, length) && argument[length] == '.')
			return add_assignment(request, (const struct emu_keys *[2]){ sections[i] },
					      0, "--set", argument + length + 1);
	}
	if (option == CLUSTER_OPTION_WORLD)
		request->alone = !strcmp(argument, "1");
	if (option == CLUSTER_OPTION_WORLD && request->alone)
		return 0;
	return cluster_flag(&request->cluster, option, argument) ? 0 : -1;
}

void request_override(const struct request *request, const struct emu_keys *keys, void *object,
		      size_t profile)
{
	char why[EMU_WHY_MAX];

	for (size_t i = 0; i < request->nr_overrides; i++) {
		const struct override *override = &request->overrides[i];

		if (override->keys == keys && override->profile == profile)
			emu_key_parse(override->key, object, override->text, why);
	}
}

static int parse_amount(const char *flag, const char *text, bool scaled, double *value)
{
	static const char suffixes[] = "KMBTkmbt";
	const char *suffix;
	char *end;

	*value = strtod(text, &end);
	suffix = scaled && *end ? strchr(suffixes, *end) : NULL;
	if (suffix)
		*value *= pow(1000, (suffix - suffixes) % 4 + 1);
	if (!end[suffix != NULL] && *value > 0 && *value < 1e24)
		return 0;
	say("%s: \"%.40s\" is not a positive number like %s", flag, text,
	    scaled ? "300B or 15e12" : "2.5");
	return EXIT_USAGE;
}

static int add_profile(struct request *request, const char *dir)
{
	if (request->nr_profiles == EMU_MAX_PROFILES) {
		say("--profile: there can be %d at most", EMU_MAX_PROFILES);
		return EXIT_USAGE;
	}
	request->profiles[request->nr_profiles++] = dir;
	return 0;
}

static int add_profiled(struct request *request, const char *text)
{
	if (!request->nr_profiles) {
		say("--profiled describes the --profile before it, and there is none");
		return EXIT_USAGE;
	}
	return add_assignment(request,
			      (const struct emu_keys *[2]){ &emu_strategy_keys, &emu_model_keys },
			      request->nr_profiles, "--profiled", text);
}

static int set_wish(struct request *request, const struct options *options, int index,
		    const char *text)
{
	char why[EMU_WHY_MAX];

	if (!emu_key_parse(&emu_strategy_keys.keys[index], &request->wishes, text, why))
		return 0;
	say("--%s%s", options->names[index], why + strlen(options->names[index]));
	return EXIT_USAGE;
}

int request_option(struct request *request, int option, const char *argument)
{
	switch (option) {
	case REQUEST_OPTION_MODEL:
		request->model = argument;
		return 0;
	case REQUEST_OPTION_GPU:
		request->gpu = argument;
		return 0;
	case REQUEST_OPTION_STACK:
		request->stack = argument;
		return 0;
	case REQUEST_OPTION_FITTED:
		request->fitted = argument;
		return 0;
	case REQUEST_OPTION_AFRESH:
		request->afresh = true;
		return 0;
	case REQUEST_OPTION_JSON:
		request->json = true;
		return 0;
	case 'h':
		request->help = true;
		return 0;
	case REQUEST_OPTION_SEQ_LEN:
		return add_override(request, (struct override){ &emu_model_keys, .text = argument },
				    "--seq-len", "seq_len");
	case REQUEST_OPTION_PROFILE:
		return add_profile(request, argument);
	case REQUEST_OPTION_PROFILED:
		return add_profiled(request, argument);
	case REQUEST_OPTION_TOKENS:
		return parse_amount("--tokens", argument, true, &request->tokens);
	case REQUEST_OPTION_PRICE:
		return parse_amount("--price", argument, false, &request->price);
	default:
		return add_setting(request, option, argument);
	}
}

static void list_options(struct options *options, const struct option *own)
{
	int count = 0;

	for (const struct emu_key *key = emu_strategy_keys.keys; key->name; key++, count++) {
		char *name = options->names[count];

		snprintf(name, EMU_NAME_MAX, "%s", key->name);
		for (char *bar = name; (bar = strchr(bar, '_'));)
			*bar = '-';
		options->list[count] = (struct option){ name, required_argument, NULL,
							REQUEST_OPTION_KEY + count };
	}
	for (size_t i = 0; i < EMU_LENGTH(shared_options); i++)
		options->list[count++] = shared_options[i];
	while (own->name)
		options->list[count++] = *own++;
}

int request_parse(struct request *request, int argc, char **argv, const struct option *own,
		  option_handler *handle, void *context)
{
	struct options options = {};
	int option, status = 0;

	request_init(request);
	list_options(&options, own);
	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options.list, NULL)) !=
	       -1) {
		int result;

		if (option == '?' || option == ':')
			result = bad_option(option, argv, options.list);
		else if (option >= REQUEST_OPTION_KEY && option < REQUEST_OPTION_MODEL)
			result = set_wish(request, &options, option - REQUEST_OPTION_KEY, optarg);
		else if ((result = request_option(request, option, optarg)) < 0)
			result = handle(option, optarg, context);
		status = status ?: result;
	}
	if (!status && optind < argc) {
		say("unexpected argument \"%s\"; see trainemu %s --help", argv[optind], argv[0]);
		status = EXIT_USAGE;
	}
	return status;
}
