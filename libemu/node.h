/* SPDX-License-Identifier: MIT */
/*
 * Nodes of several ranks. All ranks of a node do the like at once, so an operation can be timed as
 * if each rank had a link of its own: the inside of the node, or its share of the NIC.
 */
#ifndef LIBEMU_NODE_H
#define LIBEMU_NODE_H

#include "libemu/collective.h"

static inline uint32_t emu_node_of(const struct emu_config *config, uint32_t rank)
{
	return rank / (uint32_t)config->ranks_per_node;
}

/* Of a group with @local ranks in the real rank's node. */
struct emu_placement emu_place_group(const struct emu_config *config, uint32_t ranks,
				     uint32_t local);

/* Of a send or receive between two global ranks. */
struct emu_placement emu_place_pair(const struct emu_config *config, uint32_t rank, uint32_t peer);

/* A copy of @config with the operation's share, which owns nothing and is not to be freed. */
struct emu_config emu_node_view(const struct emu_config *config, const struct emu_op *op,
				const struct emu_method *method);

#endif
