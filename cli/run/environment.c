// SPDX-License-Identifier: MIT
/* Tells the job who it is, in all the ways in which frameworks ask. */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/launch.h"
#include "libemu/units.h"
#include "shim/announce.h"

/* Connecting eagerly costs time and memory that grow with the square of the world. */
#define MAX_EAGER_WORLD 1024

enum meaning {
	RANK,
	WORLD,
	ZERO,
	ONE,
	STORE_PORT,
	MEANINGS
};

/* Names end with a space. */
static const char *const always[MEANINGS] = {
	[RANK] = ENV_RANK " RANK GROUP_RANK NODE_RANK ",
	[WORLD] = ENV_WORLD " WORLD_SIZE ",
	[ZERO] = "LOCAL_RANK ",
	[ONE] = "LOCAL_WORLD_SIZE ",
	[STORE_PORT] = ENV_STORE_PORT " MASTER_PORT ",
};

/* Setting these where they are not set would make a framework look for Slurm or MPI. */
static const char *const if_inherited[MEANINGS] = {
	[RANK] = "ROLE_RANK SLURM_PROCID SLURM_NODEID OMPI_COMM_WORLD_RANK PMI_RANK PMIX_RANK "
		 "MV2_COMM_WORLD_RANK ",
	[WORLD] = "GROUP_WORLD_SIZE ROLE_WORLD_SIZE SLURM_NTASKS SLURM_NPROCS SLURM_NNODES "
		  "SLURM_JOB_NUM_NODES SLURM_STEP_NUM_TASKS SLURM_STEP_NUM_NODES "
		  "OMPI_COMM_WORLD_SIZE OMPI_UNIVERSE_SIZE PMI_SIZE MV2_COMM_WORLD_SIZE ",
	[ZERO] = "SLURM_LOCALID OMPI_COMM_WORLD_LOCAL_RANK OMPI_COMM_WORLD_NODE_RANK "
		 "MPI_LOCALRANKID MV2_COMM_WORLD_LOCAL_RANK ",
	[ONE] = "SLURM_NTASKS_PER_NODE OMPI_COMM_WORLD_LOCAL_SIZE MPI_LOCALNRANKS "
		"MV2_COMM_WORLD_LOCAL_SIZE ",
};

static int set_all(const char *names, int64_t value, bool only_inherited)
{
	char name[64], text[EMU_UNIT_MAX];
	int failed = 0;

	emu_format_count(value, text);
	for (size_t length; names && *names; names += length + 1) {
		length = strcspn(names, " ");
		snprintf(name, sizeof(name), "%.*s", (int)length, names);
		if (!only_inherited || getenv(name))
			failed |= setenv(name, text, true);
	}
	return failed;
}

static int set_identity(const struct launch *launch)
{
	const int64_t values[MEANINGS] = {
		[RANK] = launch->rank,
		[WORLD] = launch->config.world,
		[ONE] = 1,
		[STORE_PORT] = launch->ready.store_port,
	};
	int failed = 0;

	for (int meaning = 0; meaning < MEANINGS; meaning++) {
		failed |= set_all(always[meaning], values[meaning], false);
		failed |= set_all(if_inherited[meaning], values[meaning], true);
	}
	return failed;
}

static int preload(const char *shim)
{
	const char *others = getenv("LD_PRELOAD");
	int fd = open(shim, O_RDONLY | O_CLOEXEC), failed;
	char alias[64], *list;

	if (fd < 0)
		return -1;
	/* LD_PRELOAD has no quoting. The descriptor stays open for as long as the job runs. */
	snprintf(alias, sizeof(alias), "/proc/%d/fd/%d", getpid(), fd);
	if (asprintf(&list, "%s%s%s", others ? others : "", others ? ":" : "",
		     strpbrk(shim, " :$") ? alias : shim) < 0)
		return -1;
	failed = setenv("LD_PRELOAD", list, true);
	free(list);
	return failed;
}

int environment_prepare(const struct launch *launch)
{
	char *shim = installed_path(SHIM_PATH);
	int failed = !shim || preload(shim);

	if (failed)
		say("cannot preload %s: %m", shim ? shim : SHIM_PATH);
	free(shim);
	if (failed)
		return EXIT_TRAINEMU;

	failed = set_identity(launch) || setenv(ENV_ANNOUNCE, launch->ready.announce, true) ||
		 setenv("MASTER_ADDR", "127.0.0.1", true) ||
		 setenv("TORCHELASTIC_USE_AGENT_STORE", "True", true) ||
		 setenv("GLOO_SOCKET_IFNAME", "lo", true) || unsetenv("GLOO_DEVICE_TRANSPORT");
	if (!failed && launch->config.world > MAX_EAGER_WORLD)
		failed = setenv("TORCH_GLOO_LAZY_INIT", "1", false);
	/* A job that is ended by a signal does not flush what it has printed. */
	if (!failed && (launch->steps || launch->duration_ns))
		failed = setenv("PYTHONUNBUFFERED", "1", false);
	if (failed)
		say("cannot set the job's environment: %m");
	return failed ? EXIT_TRAINEMU : 0;
}
