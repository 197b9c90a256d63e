/* SPDX-License-Identifier: MIT */
/* NCCL's kernels, played on the CPU. */
#ifndef SELFTESTS_RIG_NCCL_KERNEL_H
#define SELFTESTS_RIG_NCCL_KERNEL_H

#include <stdbool.h>

#include "selftests/rig/nccl/reduce.h"

/* Reads what it takes to play the kernels of the libnccl that is loaded. */
void kernels_load(void);
/* Runs the kernel that has these parameters to its end. */
void kernel_run(void *launch);
/* Moves or wakes the kernels whose wait is over, and returns whether there were any. */
bool kernels_poll(void);

/* A communicator of one rank has a kernel of its own, which only scales. */
struct lone_reduction {
	struct reduction reduction;
	bool indirect;
	void *output;
	const void *input;
	size_t count;
};

/* Returns false if @name is some other kernel's. */
bool lone_reduction_read(struct lone_reduction *lone, const char *name, void **parameters);
void lone_reduction_run(void *lone);

#endif
