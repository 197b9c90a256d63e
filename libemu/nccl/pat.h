/* SPDX-License-Identifier: MIT */
/*
 * The messages of NCCL's Parallel Aggregated Trees, on one channel.
 *
 * Each rank's block follows a binomial tree, away from that rank in an all-gather and towards it
 * in a reduce-scatter. A rank has one peer to send to and one to receive from in each dimension
 * k, at the distance 2^k. All ranks go through the same sequence, so what a rank receives as
 * message i of a dimension, its peer sent as message i of that dimension.
 */
#ifndef LIBEMU_NCCL_PAT_H
#define LIBEMU_NCCL_PAT_H

#include "libemu/nccl/task.h"

#define EMU_NCCL_PAT_MAX_DIMENSIONS 31

struct emu_nccl_pat {
	bool gathers;	/* or else it reduces and scatters */
	uint32_t ranks; /* from 2 to 2^30 */
	struct emu_nccl_share share;
};

struct emu_nccl_pat_message {
	bool sent;
	uint32_t dimension;
	uint64_t index; /* among those of its dimension and direction */
	uint64_t bytes;
};

typedef void emu_nccl_pat_visit(void *context, const struct emu_nccl_pat_message *message);

/*
 * Visits the messages in the kernel's order. A receive comes where the kernel first waits for it,
 * so a send needs every receive before it, and none after it.
 */
void emu_nccl_pat_walk(const struct emu_nccl_pat *pat, emu_nccl_pat_visit *visit, void *context);

uint32_t emu_nccl_pat_dimensions(uint32_t ranks);

/* The other end of @rank's @message. */
uint32_t emu_nccl_pat_peer(const struct emu_nccl_pat *pat, uint32_t rank,
			   const struct emu_nccl_pat_message *message);

#endif
