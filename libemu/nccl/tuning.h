/* SPDX-License-Identifier: MIT */
/*
 * What NCCL chooses for an operation that is alone in its group, between nodes that have one H100
 * and one NIC each, over sockets.
 */
#ifndef LIBEMU_NCCL_TUNING_H
#define LIBEMU_NCCL_TUNING_H

#include "libemu/nccl/task.h"

/* What NCCL knows when it chooses. Zero is a usable default for each. */
struct emu_nccl_setup {
	int version; /* as from ncclGetVersion(); 0 for the latest */
	/* As declared in a topology file. NCCL takes a speed of 0 for 10 Gbit/s. */
	uint32_t nic_mbits_per_s;
	double nic_latency_us;
	/* Of the GPU's 16 lanes, from 3 to 5; 0 for 5. The NIC is on the same CPU. */
	uint32_t pcie_generation;
	bool intel; /* or else the CPU is AMD's */
	/*
	 * Bit sets of those that may be chosen, like NCCL_ALGO and NCCL_PROTO; 0 for all. They do
	 * not apply to sends and receives. Leave PAT out for a reduce-scatter that averages.
	 */
	uint32_t algorithms, protocols;
};

/* A link, in the whole numbers that NCCL reads from a topology file. */
static inline uint32_t emu_nccl_megabits(int64_t bits_per_s)
{
	return (uint32_t)((bits_per_s + 999999) / 1000000);
}

static inline uint32_t emu_nccl_microseconds(int64_t ns)
{
	return (uint32_t)((ns + 500) / 1000);
}

/* NCCL expects trees to fall short of their speed at middling sizes. */
float emu_nccl_tree_efficiency(enum emu_nccl_protocol protocol, uint64_t bytes);

/*
 * Returns -EINVAL if @op has one rank or is of a kind that NCCL makes out of others, and -ENOTSUP
 * if nothing that @setup allows can run it. A collective of no bytes has no shares.
 */
int emu_nccl_tune(const struct emu_nccl_setup *setup, const struct emu_op *op,
		  struct emu_nccl_task *task);

#endif
