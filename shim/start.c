// SPDX-License-Identifier: MIT
/* Runs before main() in every process of the job, launchers and shells included. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/python.h"
#include "shim/remote.h"
#include "shim/torchrun.h"

static void set_number(const char *variable, unsigned int value)
{
	char text[16];

	snprintf(text, sizeof(text), "%u", value);
	setenv(variable, text, true);
}

static unsigned int get_number(const char *variable, unsigned int otherwise)
{
	const char *text = getenv(variable);

	return text ? (unsigned int)strtoul(text, NULL, 10) : otherwise;
}

/* A launcher has told its worker of a world with as many ranks as it started itself. */
static void restore_identity(void)
{
	unsigned int workers =
		get_number(getenv("TORCHELASTIC_RUN_ID") ? "LOCAL_WORLD_SIZE" : "LOCAL_SIZE", 1);
	unsigned int expected = getenv(ENV_LAUNCHER) ? cluster.real_ranks : 1;
	unsigned int node = cluster.first_real / cluster.real_ranks,
		     nodes = cluster.world / cluster.real_ranks;

	if (workers != expected && workers <= cluster.world)
		refuse("the launcher starts %u worker%s, where trainemu expects %u. Use --nproc-per-node %u "
		       "(accelerate: --num_processes), or give trainemu --launcher --rank 0-%u",
		       workers, workers == 1 ? "" : "s", expected, expected, workers - 1);
	if (workers != expected)
		refuse("the launcher starts %u workers, but the world has %u ranks", workers,
		       cluster.world);
	if (workers > 1)
		cluster.rank = cluster.first_real + get_number("LOCAL_RANK", 0) % workers;
	set_number(ENV_RANK, cluster.rank);
	set_number("RANK", cluster.rank);
	set_number("ROLE_RANK", cluster.rank);
	set_number("GROUP_RANK", node);
	set_number("WORLD_SIZE", cluster.world);
	set_number("ROLE_WORLD_SIZE", cluster.world);
	set_number("GROUP_WORLD_SIZE", nodes);
	if (getenv("CROSS_RANK")) {
		set_number("CROSS_RANK", node);
		set_number("CROSS_SIZE", nodes);
	}
}

/* Without an accelerator, Accelerate joins the cluster only if it is told to use the CPU. */
static void let_accelerate_join(void)
{
	if (access("/dev/nvidiactl", F_OK) && access("/dev/kfd", F_OK))
		setenv("ACCELERATE_USE_CPU", "true", true);
}

__attribute__((constructor)) static void start(int argc, char **argv)
{
	/* Unlike argv[0], this names a script and not its interpreter. */
	const char *path = (const char *)getauxval(AT_EXECFN); // NOLINT(performance-no-int-to-ptr)

	cluster_read();
	if (!emulated() || argc < 1)
		return;
	if (path && reaches_other_hosts(path, argv))
		refuse(REMOTE_REFUSAL, program_name(path));
	/* A shell has a setenv() of its own, which is not ready yet. */
	if (!python_present())
		return;
	torchrun_keep_local(argv);
	let_accelerate_join();
	/* The second is DeepSpeed's. */
	if (getenv("TORCHELASTIC_RUN_ID") || getenv("CROSS_RANK"))
		restore_identity();
}
