/* SPDX-License-Identifier: MIT */
/*
 * The times of a cluster's collectives, as emulation has them. They are taken at sizes that double,
 * once each, and read off the line between those, so a search costs few simulations.
 */
#ifndef LIBEMU_PREDICT_NETWORK_H
#define LIBEMU_PREDICT_NETWORK_H

#include "libemu/pipeline/hop.h"

/* Its ranks are @stride apart, and groups like it fill the cluster. */
struct emu_ranks {
	uint32_t count, stride;
};

struct emu_traffic {
	enum emu_op_kind kind;
	struct emu_ranks ranks;
	uint32_t width; /* of a gradient's elements; 1 for anything else, which is not compressed */
};

/* The links from each stage to the next, and from the last to the first. */
struct emu_route {
	struct emu_route *next;
	struct emu_ranks stages;
	double byte_s, latency_s; /* means over those between the first and the last */
	double worst_byte_s, worst_latency_s;
	struct emu_link_model links[];
};

struct emu_network {
	struct emu_config cluster; /* a view, which owns nothing */
	enum emu_library library;
	/* All groups wait for the slowest, so each is timed as if it had the worst peer. */
	uint32_t worst_rank;
	double slowdown, delay_s;
	double step_delay_s; /* the mean of the longest random delay */
	int err;	     /* the first of emu_collective_time()'s, after which times are 0 */

	struct emu_curve *curves[1024];
	struct emu_route *routes;
};

void emu_network_init(struct emu_network *network, const struct emu_config *cluster,
		      enum emu_library library);
void emu_network_free(struct emu_network *network);

enum emu_way {
	EMU_WAY_SOCKETS,
	EMU_WAY_INSIDE,
	EMU_WAY_RDMA,
};

/* Seconds, without stragglers. @bytes are as nccl-tests counts them. */
double emu_network_time(struct emu_network *network, struct emu_traffic traffic, double bytes,
			enum emu_way *way);

/* NULL on failure. */
const struct emu_route *emu_network_route(struct emu_network *network, struct emu_ranks stages);

#endif
