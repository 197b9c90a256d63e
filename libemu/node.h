/* SPDX-License-Identifier: MIT */
/* Where the ranks of an operation are. */
#ifndef LIBEMU_NODE_H
#define LIBEMU_NODE_H

#include "libemu/collective.h"

static inline uint32_t emu_node_of(const struct emu_config *config, uint32_t rank)
{
	return rank / (uint32_t)config->ranks_per_node;
}

/* Of a group with the global ranks first, first + stride..., @local of them in the real rank's
 * node. */
struct emu_placement emu_place_group(const struct emu_config *config, uint32_t ranks,
				     uint32_t local, uint32_t first, uint32_t stride);

/* Likewise, if they begin with a node. */
struct emu_placement emu_place_run(const struct emu_config *config, uint32_t ranks, uint32_t first,
				   uint32_t stride);

/* Of a send or receive between two global ranks. */
struct emu_placement emu_place_pair(const struct emu_config *config, uint32_t rank, uint32_t peer);

/* @placement, or what its zeros stand for. */
struct emu_placement emu_place(const struct emu_config *config, const struct emu_op *op,
			       struct emu_placement placement);

static inline bool emu_stays_inside(const struct emu_op *op, struct emu_placement placement)
{
	return !placement.sharers || (!emu_op_paired(op) && placement.local >= op->ranks);
}

/* Whether the operation has a peer among these ranks. */
bool emu_placement_meets(const struct emu_op *op, struct emu_placement placement, int64_t first,
			 int64_t last);

#endif
