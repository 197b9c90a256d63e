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

/* A launcher has told its worker of a world with as many ranks as it started itself. */
static void restore_identity(void)
{
	const char *workers = getenv("LOCAL_WORLD_SIZE");

	if (workers && strtol(workers, NULL, 10) > 1)
		refuse("the launcher starts %s workers, but only one rank can be real. "
		       "Use --nproc-per-node 1, or accelerate's --num_processes 1",
		       workers);
	set_number("RANK", cluster.rank);
	set_number("GROUP_RANK", cluster.rank);
	set_number("ROLE_RANK", cluster.rank);
	set_number("WORLD_SIZE", cluster.world);
	set_number("GROUP_WORLD_SIZE", cluster.world);
	set_number("ROLE_WORLD_SIZE", cluster.world);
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
	if (getenv("TORCHELASTIC_RUN_ID"))
		restore_identity();
}
