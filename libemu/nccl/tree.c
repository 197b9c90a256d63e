// SPDX-License-Identifier: MIT
#include "libemu/nccl/tree.h"

uint32_t emu_nccl_tree_height(uint32_t ranks)
{
	return ranks > 1 ? 32 - __builtin_clz(ranks - 1) : 0;
}

/* A place's trailing zeros are its height, so the odd places are leaves and place 0 is the root. */
static struct emu_nccl_branch first_tree(uint32_t ranks, uint32_t place)
{
	struct emu_nccl_branch branch = {
		.parent = EMU_NCCL_NOBODY,
		.height = place ? (uint32_t)__builtin_ctz(place) : emu_nccl_tree_height(ranks),
	};
	uint32_t span = 1u << branch.height, reach = span / 2;

	if (place)
		branch.parent =
			place & 2 * span || place + span >= ranks ? place - span : place + span;
	if (place && reach)
		branch.children[branch.nr_children++] = place - reach;
	while (reach && place + reach >= ranks)
		reach /= 2;
	if (reach)
		branch.children[branch.nr_children++] = place + reach;
	return branch;
}

/* The second tree is the first in a mirror, or moved by one rank if their number is odd. */
static uint32_t move(uint32_t ranks, uint32_t place, uint32_t by)
{
	return ranks % 2 ? (place + by) % ranks : ranks - 1 - place;
}

struct emu_nccl_branch emu_nccl_branch(uint32_t ranks, uint32_t rank, bool second_tree)
{
	struct emu_nccl_branch branch;

	if (!second_tree)
		return first_tree(ranks, rank);
	branch = first_tree(ranks, move(ranks, rank, ranks - 1));
	if (branch.parent != EMU_NCCL_NOBODY)
		branch.parent = move(ranks, branch.parent, 1);
	for (uint32_t i = 0; i < branch.nr_children; i++)
		branch.children[i] = move(ranks, branch.children[i], 1);
	return branch;
}

uint32_t emu_nccl_depth(uint32_t ranks, uint32_t rank, bool second_tree)
{
	uint32_t depth = 0;

	while ((rank = emu_nccl_branch(ranks, rank, second_tree).parent) != EMU_NCCL_NOBODY)
		depth++;
	return depth;
}
