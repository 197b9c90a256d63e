/* SPDX-License-Identifier: MIT */
/*
 * What joins the nodes' links: leaves, spines and a WAN. All like groups of a job run an operation
 * at once, and it goes at the pace of their slowest flow. So of the max-min fair rates only the
 * least is needed, which is where the first link fills up.
 */
#ifndef LIBEMU_TOPOLOGY_H
#define LIBEMU_TOPOLOGY_H

#include "libemu/config.h"

/* Who sends to whom, among the nodes of a group. */
enum emu_shape {
	EMU_SHAPE_RING,
	EMU_SHAPE_TREE,	    /* NCCL's two */
	EMU_SHAPE_DOUBLING, /* half to the next node, a quarter to the one after it, an eighth to
			       the 4th */
	EMU_SHAPE_PAIR,	    /* to the node one stride on */
	EMU_SHAPE_ALL_TO_ALL,
	EMU_SHAPE_ROOTED, /* the first has a part from each */
	EMU_SHAPE_FUNNEL, /* each to one switch */
	EMU_SHAPE_RACKS,  /* likewise, but each leaf and site passes on only a sum */
};

/* The group has the nodes first, first + stride..., and like ones fill the cluster. */
struct emu_flows {
	enum emu_shape shape;
	uint32_t first, stride, nodes;
	uint32_t lanes; /* connections side by side, each with a hash of its own */
	double nics;	/* that they keep busy, on the busiest node */
	bool off_rail;	/* they end on another rail than they begin on */
};

struct emu_bottleneck {
	double rate;	     /* the part of each NIC's that the flows get, up to 1 */
	int64_t farther_ns;  /* beyond the link's latency, on average along the critical path */
	int64_t farthest_ns; /* and on the worst hop */
};

static inline int64_t emu_nics(const struct emu_config *config)
{
	return config->nics == EMU_AUTO ? config->ranks_per_node : config->nics;
}

bool emu_has_leaves(const struct emu_config *config);
/* Without leaves, a site counts as one. */
uint32_t emu_nodes_per_leaf(const struct emu_config *config);
uint32_t emu_nodes_per_site(const struct emu_config *config);

/* Whether every NIC has its full rate to every other, at the link's latency. */
bool emu_topology_is_ideal(const struct emu_config *config);

/* Takes time in proportion to the flows. Returns 0 or -ENOMEM. */
int emu_topology_solve(const struct emu_config *config, const struct emu_flows *flows,
		       struct emu_bottleneck *bottleneck);

#endif
