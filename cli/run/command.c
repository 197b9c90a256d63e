// SPDX-License-Identifier: MIT
#include "cli/run/command.h"

#include <stdlib.h>

#include "cli/cli.h"
#include "libemu/core/platform.h"
#include "shim/remote.h"

int command_check(char **command, const char *subcommand)
{
	if (!*command)
		say("no command to run; put it after --, as in: trainemu %s --world 4 -- python train.py",
		    subcommand);
	else if (reaches_other_hosts(*command, command))
		say(REMOTE_REFUSAL, program_name(*command));
	else
		return 0;
	return EXIT_USAGE;
}

/* What follows an option that is spelled with dashes or underscores; NULL if there is none. */
static const char *value_of(char **word, const char *option)
{
	for (; *word; word++) {
		size_t i = 0;

		while (option[i] && ((*word)[i] == '_' ? '-' : (*word)[i]) == option[i])
			i++;
		if (!option[i] && (!(*word)[i] || (*word)[i] == '='))
			return (*word)[i] ? *word + i + 1 : word[1];
	}
	return NULL;
}

void command_find_launcher(struct launch *launch)
{
	for (char **word = launch->command; *word; word++) {
		const char *name = program_name(*word),
			   *workers = value_of(word, "--nproc-per-node");
		bool torchrun = !strcmp(name, "torchrun") ||
				!strcmp(name, "torch.distributed.run") ||
				!strcmp(name, "torch.distributed.launch");

		if (torchrun && workers && !launch->orders.real_ranks)
			launch->orders.real_ranks =
				emu_max(emu_min(strtol(workers, NULL, 10), EMU_MAX_WORLD), 0);
		if (torchrun || !strcmp(name, "deepspeed") ||
		    (!strcmp(name, "accelerate") && value_of(word, "--num-processes"))) {
			launch->starter = torchrun ? STARTER_LAUNCHER : STARTER_FIXED_LAUNCHER;
			return;
		}
		/* What follows is the script's own. */
		if (!strcmp(strrchr(name, '.') ?: "", ".py") ||
		    (word > launch->command && !strcmp(word[-1], "-m")))
			return;
	}
}

int command_option(int option, char **argv, const struct option *options,
		   struct launch_request *request, struct launch *launch)
{
	switch (option) {
	case OPTION_STEPS:
		return parse_positive("--steps", emu_parse_count, &launch->orders.steps);
	case OPTION_DURATION:
		return parse_positive("--duration", emu_parse_time, &launch->duration_ns);
	case OPTION_LAUNCHER:
		launch->starter = STARTER_LAUNCHER;
		return 0;
	case OPTION_REPLAY:
		launch->answers.replay = optarg;
		return 0;
	case OPTION_OVERRIDE:
		return overrides_add(&launch->answers, optarg);
	case OPTION_MEASURE_STAGES:
		request->measures_stages = true;
		return 0;
	default:
		return launch_option(option, argv, options, request, launch);
	}
}

static int parse_arguments(int argc, char **argv, const struct option *options,
			   struct launch_request *request, struct launch *launch)
{
	int option, status = 0;

	while ((option = getopt_long(argc, argv, "+:h" CLUSTER_SHORT_OPTIONS, options, NULL)) != -1)
		status |= command_option(option, argv, options, request, launch);
	launch->command = argv + optind;
	if (request->help || request->garbled)
		return status;
	command_find_launcher(launch);
	status |= launch_resolve(request, launch);
	return status | command_check(launch->command, argv[0]);
}

int command_take_one_rank(struct launch *launch)
{
	if (launch->starter == STARTER_FIXED_LAUNCHER && launch->orders.real_ranks > 1) {
		say("only torchrun can be made to start a single rank for this; give the script's own "
		    "command, as in: -- python train.py");
		return EXIT_USAGE;
	}
	launch->orders.real_ranks = 1;
	if (launch->starter)
		launch->starter = STARTER_SHRUNK_LAUNCHER;
	return 0;
}

int command_main(int argc, char **argv, const struct command *command)
{
	struct launch launch = { .orders.guest = geteuid() };
	struct launch_request request = { .all_real = command->all_real };
	int status = parse_arguments(argc, argv, command->options, &request, &launch);

	if (!status && request.help)
		status = finish_output(fputs(command->help, stdout) < 0);
	else if (!status)
		status = command->run(&launch, &request);
	launch_free(&request, &launch);
	return status;
}
