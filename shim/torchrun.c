// SPDX-License-Identifier: MIT
/* Command lines come from cluster scripts, with nodes to wait for and hosts to meet them at. */
#include "shim/torchrun.h"

#include <stdio.h>
#include <stdlib.h>

#include "libemu/array.h"
#include "shim/announce.h"
#include "shim/remote.h"

/* The last is for a run that has one real rank of a job that was launched with several. */
static const struct override {
	const char *option;
	const char *variable; /* which gives the option's default */
	char *value;
} overrides[] = {
	{ "--nnodes", "PET_NNODES", "1" },
	{ "--node-rank", "PET_NODE_RANK", "0" },
	{ "--master-addr", "PET_MASTER_ADDR", "127.0.0.1" },
	{ "--rdzv-endpoint", "PET_RDZV_ENDPOINT", "127.0.0.1:29400" },
	{ "--rdzv-backend", "PET_RDZV_BACKEND", "static" },
	{ "--nproc-per-node", "PET_NPROC_PER_NODE", "1" },
};

static size_t nr_overrides(void)
{
	return EMU_LENGTH(overrides) - !!strcmp(getenv(ENV_LAUNCHER) ?: "", "shrink");
}

/* As argparse does, this takes an abbreviation. torchrun has both spellings of each option. */
static bool names(const char *word, const char *option)
{
	size_t length = strcspn(word, "=");

	for (size_t i = 0; i < length; i++)
		if ((word[i] == '_' ? '-' : word[i]) != option[i])
			return false;
	return length > 2 || !option[length];
}

static bool takes_value(const char *word)
{
	static const char *const switches[] = {
		"--standalone",		"--module", "-m", "--no-python", "--run-path", "--use-env",
		"--virtual-local-rank", "--help",   "-h",
	};

	for (size_t i = 0; i < EMU_LENGTH(switches); i++)
		if (names(word, switches[i]))
			return false;
	return word[1] == '-' ? !strchr(word, '=') : !word[2];
}

static void override_option(char **word)
{
	for (size_t i = 0; i < nr_overrides(); i++) {
		char *joined;

		if (!names(*word, overrides[i].option))
			continue;
		if (!strchr(*word, '=') && word[1])
			word[1] = overrides[i].value;
		else if (asprintf(&joined, "%s=%s", overrides[i].option, overrides[i].value) > 0)
			*word = joined;
		return;
	}
}

/* NULL unless the interpreter's script or module is torchrun. */
static char **torchrun_arguments(char **argv)
{
	char **word = argv + 1;

	for (; *word && **word == '-'; word++)
		if (word[1] && (!strcmp(*word, "-W") || !strcmp(*word, "-X")))
			word++;
	if (*word &&
	    (!strcmp(program_name(*word), "torchrun") || !strcmp(*word, "torch.distributed.run") ||
	     !strcmp(*word, "torch.distributed.launch")))
		return word + 1;
	return NULL;
}

void torchrun_keep_local(char **argv)
{
	char **word = torchrun_arguments(argv);

	if (!word)
		return;
	for (size_t i = 0; i < nr_overrides(); i++)
		if (getenv(overrides[i].variable))
			setenv(overrides[i].variable, overrides[i].value, true);
	/* The first word that is no option is the job's script, and the rest are the script's. */
	for (; *word && **word == '-' && strcmp(*word, "--") != 0 && (*word)[1]; word++) {
		override_option(word);
		if (takes_value(*word) && word[1])
			word++;
	}
}
