// SPDX-License-Identifier: MIT
/* Each is a series of phases, in which all ranks send as much over their share of the links. */
#include "libemu/whatif/algorithm.h"

#include <math.h>

#include "libemu/nccl/task.h"
#include "libemu/view.h"
#include "libemu/gloo/wire.h"
#include "libemu/gloo/ring.h"

struct series {
	const struct emu_config *config;
	/* The ranks and the bytes that are left for the next phases. */
	struct emu_op op;
	struct emu_method method;
	double total, busy, on_nics;
	int error;
};

/* What one phase runs on. */
struct way {
	struct emu_link_model link;
	bool inside;
};

/* Among @ranks of those that are left, at this @distance from each other. */
static struct way find_way(struct series *series, enum emu_shape shape, uint32_t ranks,
			   uint32_t distance)
{
	const struct emu_op op = { .kind = EMU_OP_ALL_REDUCE, .ranks = ranks, .width = 1 };
	const struct emu_placement *all = &series->method.placement;
	struct emu_method method = series->method;
	struct emu_config view;
	struct way way = {};

	method.placement = emu_place_run(series->config, ranks, all->first, distance * all->stride);
	series->error = series->error ?: emu_view_as(series->config, &op, &method, shape, &view);
	if (series->error)
		return way;
	/* A slow peer holds up every phase, since the next waits for it. */
	series->error = emu_view_worst_link(&view, &series->op, *all, &way.link);
	way.inside = view.share.inside;
	return way;
}

static double wire_time(const struct way *way, double bytes)
{
	const struct emu_link_settings *link = &way->link.settings;
	double time = emu_link_time(&way->link, (int64_t)fmin(ceil(bytes), 0x1p56));

	return link->window_bytes ?
		       fmax(time, floor(bytes / link->window_bytes) * 2 * link->latency_ns) :
		       time;
}

/* Twice, since each is undone on the way back. */
static void add_phases(struct series *series, const struct way *way, double hops, double bytes)
{
	double wire = series->error ? 0 : 2 * wire_time(way, bytes);

	series->total += wire + 2 * hops *
					(way->link.settings.latency_ns +
					 emu_max(series->config->host_delay_ns, 0));
	series->busy += wire;
	series->on_nics += way->inside ? 0 : wire;
}

/* A ring reduce-scatters among the nearest @ranks, and all-gathers when the later tiers are done.
 */
static void add_tier(struct series *series, int64_t ranks)
{
	struct emu_placement *placement = &series->method.placement;
	struct way way;

	ranks = emu_min(ranks, series->op.ranks);
	if (ranks < 2)
		return;
	way = find_way(series, EMU_SHAPE_RING, ranks, 1);
	add_phases(series, &way, ranks - 1, (double)series->op.bytes * (ranks - 1) / ranks);
	series->op.bytes = emu_div_up((int64_t)series->op.bytes, ranks);
	series->op.ranks = emu_div_up(series->op.ranks, ranks);
	placement->stride *= (int32_t)ranks;
}

static void add_tier_of_nodes(struct series *series, int64_t nodes)
{
	add_tier(series, nodes * series->config->ranks_per_node / series->method.placement.stride);
}

static void hierarchical(struct series *series)
{
	add_tier_of_nodes(series, 1);
	if (series->config->fabric.placement == EMU_PLACEMENT_PACKED) {
		add_tier_of_nodes(series, emu_min(emu_nodes_per_leaf(series->config),
						  emu_nodes_per_site(series->config)));
		add_tier_of_nodes(series, emu_nodes_per_site(series->config));
	}
	add_tier(series, series->op.ranks);
}

/*
 * Ranks beyond a power of two hand all to a neighbour first, and get the sum from it last. Those
 * that remain are spread over the whole group.
 */
static void halving_doubling(struct series *series)
{
	uint32_t active = 1u << (31 - __builtin_clz(series->op.ranks));
	struct way way;

	for (uint64_t distance = 1; distance < active; distance *= 2) {
		way = find_way(series, EMU_SHAPE_RING, 2, distance * series->op.ranks / active);
		add_phases(series, &way, 1, series->op.bytes / (2.0 * distance));
	}
	if (active == series->op.ranks)
		return;
	way = find_way(series, EMU_SHAPE_RING, 2, 1);
	add_phases(series, &way, 1, series->op.bytes);
}

/* The servers are further nodes with a NIC each. All push, and then all pull. */
static void parameter_server(struct series *series)
{
	const struct emu_config *config = series->config;
	double bytes = series->op.bytes, local = series->method.placement.local;
	double ratio =
		series->method.gradient ? (double)config->compression.nic_ratio / EMU_ONCE : 1;
	double server_rate = ratio * config->rate_bits_per_s * config->efficiency / EMU_WHOLE;
	struct way way = find_way(series, EMU_SHAPE_FUNNEL,
				  emu_max(series->op.ranks, (int64_t)local + 1), 1);
	double slower = way.link.settings.rate_bits_per_s / server_rate;

	add_phases(series, &way, 1,
		   bytes * fmax(local, slower * series->op.ranks / config->servers));
}

/* The sum comes back while the rest still goes out, so the two ways take the time of one. */
static void in_switch(struct series *series, enum emu_shape shape)
{
	struct way way;

	add_tier_of_nodes(series, 1);
	if (series->op.ranks < 2)
		return;
	way = find_way(series, shape, series->op.ranks, 1);
	add_phases(series, &way, 0.5, series->op.bytes / 2.0);
}

/* Each exchange posts its receives first. Gloo's sends then wait a latency for word of that. */
static int scatter_reduce_allgather(const struct emu_config *config, const struct emu_op *op,
				    struct emu_method method, struct emu_op_time *time)
{
	struct emu_op exchange = { EMU_OP_ALL_TO_ALL, op->ranks, op->rank, .width = 1 };
	int64_t phases = op->kind == EMU_OP_ALL_REDUCE ? 2 : 1, whole;
	/* A payload's header, and two packets that announce and grant it. */
	int64_t control = 3 * EMU_GLOO_HEADER + 2 * emu_fabric_link(config).overhead;
	bool granted = method.library == EMU_GLOO;
	struct emu_op_time grant = {};
	int err;

	method.library = EMU_NCCL;
	err = granted ? emu_library_time(config, &exchange, &method, &grant) : 0;
	exchange.bytes =
		(emu_div_up((int64_t)op->bytes, op->ranks) + (granted ? control : 0)) * op->ranks;
	err = err ?: emu_library_time(config, &exchange, &method, time);
	whole = phases * (grant.all_ns + time->all_ns);
	*time = (struct emu_op_time){ whole, whole, phases * time->link_ns,
				      .busy_ns = phases * time->busy_ns };
	return err;
}

static int time_series(struct series *series, enum emu_algorithm algorithm,
		       struct emu_op_time *time)
{
	/* These use all of a node's NICs, whichever library the job has. */
	series->method.library = EMU_NCCL;
	if (algorithm == EMU_ALGORITHM_HALVING_DOUBLING)
		halving_doubling(series);
	else if (algorithm == EMU_ALGORITHM_HIERARCHICAL)
		hierarchical(series);
	else if (algorithm == EMU_ALGORITHM_PARAMETER_SERVER)
		parameter_server(series);
	else
		in_switch(series,
			  algorithm == EMU_ALGORITHM_SWITCH ? EMU_SHAPE_FUNNEL : EMU_SHAPE_RACKS);
	*time = (struct emu_op_time){ llround(series->total), llround(series->total),
				      llround(series->on_nics), .busy_ns = llround(series->busy) };
	return series->error;
}

/* Where no real rank shows it, Gloo's host costs as much for each byte as in its own ring. */
static void add_host(const struct emu_config *config, const struct emu_op *op,
		     struct emu_op_time *time)
{
	int64_t least = llround(8e9 * emu_op_bus_factor(op) * op->bytes / EMU_RING_WINDOW /
				config->host_rate_bits_per_s);

	if (config->host_delay_ns != EMU_AUTO)
		return;
	time->rank_ns = emu_max(time->rank_ns, least);
	time->all_ns = emu_max(time->all_ns, least);
}

int emu_algorithm_time(const struct emu_config *config, enum emu_algorithm algorithm,
		       const struct emu_op *op, const struct emu_method *method,
		       struct emu_op_time *time)
{
	struct emu_method own = {
		.library = method->library,
		.placement = emu_place(config, op, method->placement),
		.gradient = method->gradient || emu_is_gradient(config, op, method->placement),
	};
	int err;

	if (algorithm == EMU_ALGORITHM_RING || algorithm == EMU_ALGORITHM_TREE) {
		own.library = EMU_NCCL;
		own.algorithms =
			1u << (algorithm == EMU_ALGORITHM_RING ? EMU_NCCL_RING : EMU_NCCL_TREE);
		err = emu_library_time(config, op, &own, time);
	} else if (algorithm == EMU_ALGORITHM_SCATTER_REDUCE_ALLGATHER) {
		err = scatter_reduce_allgather(config, op, own, time);
	} else {
		err = time_series(&(struct series){ config, *op, own, .error = 0 }, algorithm,
				  time);
	}
	time->algorithm_name = emu_algorithm_names[algorithm];
	if (method->library == EMU_GLOO)
		add_host(config, op, time);
	return err;
}
