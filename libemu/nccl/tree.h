/* SPDX-License-Identifier: MIT */
/* NCCL's two binary trees. A leaf of one is an inner node of the other. */
#ifndef LIBEMU_NCCL_TREE_H
#define LIBEMU_NCCL_TREE_H

#include <stdbool.h>
#include <stdint.h>

#define EMU_NCCL_NOBODY UINT32_MAX

struct emu_nccl_branch {
	uint32_t parent; /* EMU_NCCL_NOBODY at the root */
	uint32_t children[2], nr_children;
	uint32_t height; /* in the full tree: 0 for a leaf */
};

struct emu_nccl_branch emu_nccl_branch(uint32_t ranks, uint32_t rank, bool second_tree);

/* How many parents lie above @rank. */
uint32_t emu_nccl_depth(uint32_t ranks, uint32_t rank, bool second_tree);

/* Of the root. */
uint32_t emu_nccl_tree_height(uint32_t ranks);

#endif
