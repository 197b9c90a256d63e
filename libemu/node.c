// SPDX-License-Identifier: MIT
#include "libemu/node.h"

#include "libemu/core/platform.h"
#include "libemu/nccl/task.h"
#include "libemu/nccl/tree.h"

struct emu_placement emu_place_group(const struct emu_config *config, uint32_t ranks,
				     uint32_t local)
{
	return (struct emu_placement){ local, local < ranks ? config->ranks_per_node / local : 0 };
}

/* The ranks that are as near to the node's edge as the peer is far all send across it. */
struct emu_placement emu_place_pair(const struct emu_config *config, uint32_t rank, uint32_t peer)
{
	if (emu_node_of(config, rank) == emu_node_of(config, peer))
		return (struct emu_placement){ 2, 0 };
	return (struct emu_placement){ 1, emu_min(llabs((int64_t)rank - peer),
						  config->ranks_per_node) };
}

/* How many times what one rank sends, or the root moves, crosses the NIC for each group. */
static double nic_load(const struct emu_op *op, const struct emu_method *method, double local)
{
	double remote = (op->ranks - local) / (op->ranks - 1);

	switch (op->kind) {
	case EMU_OP_ALL_TO_ALL:
		return local * remote;
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return remote;
	case EMU_OP_BARRIER:
		return local;
	case EMU_OP_BROADCAST:
		/* Gloo's tree fills the root's node first, and each rank there then sends across.
		 */
		return method->library == EMU_GLOO ? local : 1;
	default:
		return 1;
	}
}

/*
 * Gloo's rings go at the pace of their slowest hop, since each waits for its receiver. NCCL's pass
 * through the node, and its trees join the nodes and have a chain inside each.
 */
static void count_hops(const struct emu_op *op, const struct emu_method *method, uint32_t local,
		       struct emu_share *share)
{
	if (method->library != EMU_NCCL || method->algorithms == 1u << EMU_NCCL_P2P)
		share->crossing = 1;
	else if (method->algorithms == 1u << EMU_NCCL_RING)
		share->crossing = 1.0 / local;
	else
		share->crossing = (double)emu_nccl_tree_height(emu_div_up(op->ranks, local)) /
				  emu_nccl_tree_height(op->ranks);
}

struct emu_config emu_node_view(const struct emu_config *config, const struct emu_op *op,
				const struct emu_method *method)
{
	struct emu_placement placement = method->placement;
	struct emu_config view = *config;

	if (config->ranks_per_node < 2)
		return view;
	if (!placement.local && emu_op_paired(op))
		placement = emu_place_pair(config, op->rank, op->root);
	else if (!placement.local)
		placement = emu_place_group(config, op->ranks,
					    emu_min(op->ranks, config->ranks_per_node));
	view.share.inside = !placement.sharers || placement.local >= op->ranks;
	if (view.share.inside)
		return view;
	view.share.rate = 1 / (placement.sharers * nic_load(op, method, placement.local));
	count_hops(op, method, placement.local, &view.share);
	return view;
}
