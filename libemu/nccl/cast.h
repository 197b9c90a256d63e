/* SPDX-License-Identifier: MIT */
/* Who is simulated in a tree or a chain. Of many ranks, one node stands for all that are alike. */
#ifndef LIBEMU_NCCL_CAST_H
#define LIBEMU_NCCL_CAST_H

#include "libemu/nccl/relay.h"

/* The real rank's hops on one channel. In a chain, its parent is the rank before it. */
struct emu_role {
	struct emu_hop *from_parent, *to_parent;
	struct emu_hop *from_children[2];
};

struct emu_cast {
	int64_t name; /* for struct emu_nccl_lags */
	uint32_t nr_nodes;
	uint32_t real; /* its node */
};

struct emu_cast emu_cast_of(const struct emu_nccl_part *part);

/* @lags for @part's cast. From one chain to another a rank keeps its own; else all get the worst.
 */
struct emu_nccl_lags emu_cast_lags(const struct emu_nccl_part *part,
				   const struct emu_nccl_lags *lags);

/* Sets up @part's channel. @round_bytes is the first message of all channels together. */
struct emu_role emu_cast_channel(struct emu_stage *stage, const struct emu_nccl_part *part,
				 const struct emu_lane *lane, int64_t round_bytes);

#endif
