// SPDX-License-Identifier: MIT
#include "libemu/node.h"

#include "libemu/core/platform.h"

struct emu_placement emu_place_group(const struct emu_config *config, uint32_t ranks,
				     uint32_t local, uint32_t first, uint32_t stride)
{
	return (struct emu_placement){ local, local < ranks ? config->ranks_per_node / local : 0,
				       first, (int32_t)emu_max(stride, 1) };
}

struct emu_placement emu_place_run(const struct emu_config *config, uint32_t ranks, uint32_t first,
				   uint32_t stride)
{
	return emu_place_group(config, ranks,
			       emu_min(ranks, emu_div_up(config->ranks_per_node, stride)), first,
			       stride);
}

/* The ranks that are as near to the node's edge as the peer is far all send across it. */
struct emu_placement emu_place_pair(const struct emu_config *config, uint32_t rank, uint32_t peer)
{
	int32_t stride = (int32_t)(peer - rank);

	if (emu_node_of(config, rank) == emu_node_of(config, peer))
		return (struct emu_placement){ 2, 0, rank, stride };
	return (struct emu_placement){ 1, emu_min(abs(stride), config->ranks_per_node), rank,
				       stride };
}

struct emu_placement emu_place(const struct emu_config *config, const struct emu_op *op,
			       struct emu_placement placement)
{
	if (placement.local) {
		placement.stride = placement.stride ?: 1;
		return placement;
	}
	return emu_op_paired(op) ? emu_place_pair(config, op->rank, op->root) :
				   emu_place_run(config, op->ranks, 0, 1);
}

bool emu_placement_meets(const struct emu_op *op, struct emu_placement placement, int64_t first,
			 int64_t last)
{
	int64_t stride = abs(placement.stride), low, high;

	first -= placement.first;
	last -= placement.first;
	if (emu_op_paired(op))
		return first <= placement.stride && placement.stride <= last;
	low = emu_div_up(emu_max(first, 0), stride);
	high = last < 0 ? -1 : emu_min(last / stride, op->ranks - 1);
	return low < high || (low == high && low != op->rank);
}
