// SPDX-License-Identifier: MIT
#include "libemu/topology.h"

#include <math.h>

#include "libemu/core/platform.h"
#include "libemu/nccl/tree.h"
#include "libemu/random.h"

enum tier {
	LEAF,
	SITE,
	TIERS,
};

/* In NICs' worth, out of a leaf or a site and into it. */
struct load {
	double out, in;
};

struct tally {
	const struct emu_config *config;
	const struct emu_flows *flows;
	uint32_t nodes, domains[TIERS];
	uint32_t *domain[TIERS]; /* of each node */
	uint32_t rails, paths;	 /* a leaf has a load for each pair of these */
	struct load *loads[TIERS];
	uint32_t *members; /* of one group, in each domain */
};

bool emu_has_leaves(const struct emu_config *config)
{
	const struct emu_fabric_config *fabric = &config->fabric;

	if (fabric->topology != EMU_TOPOLOGY_AUTO)
		return fabric->topology != EMU_TOPOLOGY_SWITCH;
	return fabric->oversubscription > EMU_ONCE || fabric->spine_latency_ns ||
	       fabric->routing == EMU_ROUTING_HASHED;
}

static bool has_rails(const struct emu_config *config)
{
	return config->fabric.topology == EMU_TOPOLOGY_RAIL;
}

uint32_t emu_nodes_per_site(const struct emu_config *config)
{
	return emu_max(config->world / config->ranks_per_node / config->fabric.sites, 1);
}

uint32_t emu_nodes_per_leaf(const struct emu_config *config)
{
	if (!emu_has_leaves(config))
		return emu_nodes_per_site(config);
	return emu_max(config->fabric.leaf_ports / (has_rails(config) ? 1 : emu_nics(config)), 1);
}

bool emu_topology_is_ideal(const struct emu_config *config)
{
	return !emu_has_leaves(config) && config->fabric.sites == 1 && !config->fabric.background;
}

/* Scattered nodes are dealt out to the sites, and within each to its leaves. */
static void place_nodes(struct tally *tally)
{
	uint32_t per_site = emu_nodes_per_site(tally->config),
		 per_leaf = emu_nodes_per_leaf(tally->config);
	uint32_t sites = tally->domains[SITE], leaves = tally->domains[LEAF] / sites;
	bool packed = tally->config->fabric.placement == EMU_PLACEMENT_PACKED;

	for (uint32_t node = 0; node < tally->nodes; node++) {
		uint32_t site = packed ? node / per_site % sites : node % sites;

		tally->domain[SITE][node] = site;
		tally->domain[LEAF][node] = site * leaves + (packed ? node % per_site / per_leaf :
								      node / sites % leaves);
	}
}

static uint32_t count_paths(const struct emu_config *config, enum emu_shape shape)
{
	const struct emu_fabric_config *fabric = &config->fabric;

	/* The later shapes have so many flows that hashes spread them evenly too. */
	if (!emu_has_leaves(config) || fabric->routing == EMU_ROUTING_ADAPTIVE ||
	    shape > EMU_SHAPE_PAIR)
		return 1;
	if (fabric->uplinks != EMU_AUTO)
		return fabric->uplinks;
	return emu_max(fabric->leaf_ports * EMU_ONCE / fabric->oversubscription, 1);
}

static bool tally_init(struct tally *tally)
{
	const struct emu_config *config = tally->config;

	tally->nodes = emu_max(config->world / config->ranks_per_node, 1);
	tally->domains[SITE] = config->fabric.sites;
	tally->domains[LEAF] = config->fabric.sites *
			       emu_div_up(emu_nodes_per_site(config), emu_nodes_per_leaf(config));
	tally->rails = has_rails(config) ? (uint32_t)ceil(tally->flows->nics) : 1;
	tally->paths = count_paths(config, tally->flows->shape);
	tally->loads[LEAF] = calloc((size_t)tally->domains[LEAF] * tally->rails * tally->paths,
				    sizeof(struct load));
	tally->loads[SITE] = calloc(tally->domains[SITE], sizeof(struct load));
	tally->members = calloc(tally->domains[LEAF], sizeof(uint32_t));
	for (enum tier tier = 0; tier < TIERS; tier++) {
		tally->domain[tier] = calloc(tally->nodes, sizeof(uint32_t));
		if (!tally->domain[tier] || !tally->loads[tier] || !tally->members)
			return false;
	}
	place_nodes(tally);
	return true;
}

static void tally_free(struct tally *tally)
{
	for (enum tier tier = 0; tier < TIERS; tier++) {
		free(tally->domain[tier]);
		free(tally->loads[tier]);
	}
	free(tally->members);
}

static bool crosses(const struct tally *tally, enum tier tier, uint32_t from, uint32_t to)
{
	if (from == to || from >= tally->nodes || to >= tally->nodes ||
	    (tier == LEAF && !emu_has_leaves(tally->config)))
		return false;
	return tally->domain[tier][from] != tally->domain[tier][to] ||
	       (tier == LEAF && tally->flows->off_rail);
}

static struct load *uplink(const struct tally *tally, uint32_t leaf, uint32_t rail, uint32_t path)
{
	return &tally->loads[LEAF][((size_t)leaf * tally->rails + rail) * tally->paths + path];
}

static uint32_t hash_path(const struct tally *tally, uint64_t from, uint64_t to, uint64_t lane)
{
	uint64_t hash =
		emu_scramble(emu_scramble(tally->config->seed << 32 | lane) ^ (from << 32 | to));

	return (hash >> 32) * tally->paths >> 32;
}

/* @part is of all that a node sends. */
static void add_flow(struct tally *tally, uint32_t from, uint32_t to, double part)
{
	uint32_t lanes = tally->paths > 1 ? tally->flows->lanes : tally->rails;
	double weight = part * tally->flows->nics;

	if (crosses(tally, SITE, from, to)) {
		tally->loads[SITE][tally->domain[SITE][from]].out += weight;
		tally->loads[SITE][tally->domain[SITE][to]].in += weight;
	}
	if (!crosses(tally, LEAF, from, to))
		return;
	for (uint32_t lane = 0; lane < lanes; lane++) {
		uint32_t path = tally->paths > 1 ? hash_path(tally, from, to, lane) : 0;

		uplink(tally, tally->domain[LEAF][from], lane % tally->rails, path)->out +=
			weight / lanes;
		uplink(tally, tally->domain[LEAF][to], lane % tally->rails, path)->in +=
			weight / lanes;
	}
}

static uint32_t node_at(const struct emu_flows *flows, uint32_t first, uint32_t place)
{
	return first + (place < flows->nodes ? place : place - flows->nodes) * flows->stride;
}

static void add_trees(struct tally *tally, uint32_t first, uint32_t place)
{
	const struct emu_flows *flows = tally->flows;
	/* A node has three edges in one tree and one in the other, unless there are only two. */
	double part = flows->nodes > 2 ? 0.25 : 0.5;

	for (int tree = 0; tree < 2; tree++) {
		uint32_t parent = emu_nccl_branch(flows->nodes, place, tree).parent;

		if (parent == EMU_NCCL_NOBODY)
			continue;
		add_flow(tally, node_at(flows, first, place), node_at(flows, first, parent), part);
		add_flow(tally, node_at(flows, first, parent), node_at(flows, first, place), part);
	}
}

static void add_member(struct tally *tally, uint32_t first, uint32_t place)
{
	const struct emu_flows *flows = tally->flows;
	uint32_t node = node_at(flows, first, place);

	if (flows->shape == EMU_SHAPE_TREE)
		add_trees(tally, first, place);
	else if (flows->shape == EMU_SHAPE_RING)
		add_flow(tally, node, node_at(flows, first, place + 1), 1);
	else
		for (uint32_t step = 1; step < flows->nodes; step *= 2)
			add_flow(tally, node, node_at(flows, first, place + step),
				 0.5 * flows->nodes / (flows->nodes - 1) / step);
}

/* What a leaf or site exchanges with the others, if it has @inside of the group's nodes. */
static double spread_load(const struct emu_flows *flows, double inside, bool has_first,
			  uint32_t others)
{
	double outside = flows->nodes - inside;

	switch (flows->shape) {
	case EMU_SHAPE_ALL_TO_ALL:
		return inside * outside / (flows->nodes - 1);
	case EMU_SHAPE_ROOTED:
		return (has_first ? outside : inside) / (flows->nodes - 1);
	case EMU_SHAPE_FUNNEL:
		return has_first ? outside : inside;
	default:
		return has_first ? others : 1;
	}
}

/* Shapes with a flow for each pair are counted by domain, and not flow by flow. */
static void add_spread(struct tally *tally, enum tier tier, uint32_t first)
{
	const struct emu_flows *flows = tally->flows;
	uint32_t end = emu_min(first + (int64_t)flows->nodes * flows->stride, tally->nodes);
	/* The switch that sums for several leaves is a spine, and none of them. */
	bool rooted = tier == SITE || flows->shape == EMU_SHAPE_ROOTED;
	uint32_t rails = tier == LEAF ? tally->rails : 1, domains = 0;

	for (uint32_t node = first; node < end; node += flows->stride)
		domains += !tally->members[tally->domain[tier][node]]++;
	for (uint32_t node = first; node < end; node += flows->stride) {
		uint32_t domain = tally->domain[tier][node], inside = tally->members[domain];
		double load =
			inside && domains > 1 ?
				spread_load(flows, inside, rooted && node == first, domains - 1) :
				0;

		if (tier == LEAF && flows->off_rail && flows->shape == EMU_SHAPE_ALL_TO_ALL)
			load += (inside - load) * (1 - 1.0 / rails);
		tally->members[domain] = 0;
		for (uint32_t rail = 0; rail < rails; rail++)
			tally->loads[tier][domain * rails + rail].out += load * flows->nics / rails;
	}
}

static void add_group(struct tally *tally, uint32_t first)
{
	if (tally->flows->shape < EMU_SHAPE_PAIR) {
		for (uint32_t place = 0; place < tally->flows->nodes; place++)
			add_member(tally, first, place);
		return;
	}
	add_spread(tally, SITE, first);
	if (emu_has_leaves(tally->config))
		add_spread(tally, LEAF, first);
}

static void add_all(struct tally *tally)
{
	const struct emu_flows *flows = tally->flows;

	for (uint32_t node = 0; node < tally->nodes; node++) {
		if (flows->shape == EMU_SHAPE_PAIR)
			add_flow(tally, node, node + flows->stride, 1);
		else if (node / flows->stride % flows->nodes == 0)
			add_group(tally, node);
	}
}

/* The job's flows rise with those of the @background, until these have all that they ask for. */
static double fair_rate(double capacity, double job, double background, double demand)
{
	return job ? fmax(capacity / (job + background), (capacity - background * demand) / job) :
		     1;
}

static double rate_in_tier(const struct tally *tally, enum tier tier, const struct load *load)
{
	const struct emu_fabric_config *fabric = &tally->config->fabric;
	double job = fmax(load->out, load->in), ports = (double)fabric->leaf_ports / tally->paths;

	if (tier == SITE)
		return fair_rate((double)fabric->wan_rate_bits_per_s /
					 tally->config->rate_bits_per_s,
				 job, 0, 0);
	return fair_rate(ports * EMU_ONCE / fabric->oversubscription, job, ports,
			 (double)fabric->background / EMU_WHOLE);
}

/* A send is held up only by the links on its own way. */
static double pair_rate(const struct tally *tally, uint32_t from, uint32_t to)
{
	double rate = 1;

	for (int end = 0; end < 2; end++) {
		uint32_t node = end ? to : from;

		if (crosses(tally, SITE, from, to))
			rate = fmin(rate,
				    rate_in_tier(tally, SITE,
						 &tally->loads[SITE][tally->domain[SITE][node]]));
		for (uint32_t lane = 0;
		     lane < tally->flows->lanes && crosses(tally, LEAF, from, to); lane++)
			rate = fmin(rate, rate_in_tier(tally, LEAF,
						       uplink(tally, tally->domain[LEAF][node],
							      lane % tally->rails,
							      hash_path(tally, from, to, lane))));
	}
	return rate;
}

static double least_rate(const struct tally *tally)
{
	size_t uplinks = (size_t)tally->domains[LEAF] * tally->rails * tally->paths;
	const struct emu_flows *flows = tally->flows;
	double rate = 1;

	if (flows->shape == EMU_SHAPE_PAIR)
		return pair_rate(tally, flows->first, flows->first + flows->stride);
	for (size_t i = 0; i < uplinks; i++)
		rate = fmin(rate, rate_in_tier(tally, LEAF, &tally->loads[LEAF][i]));
	for (size_t i = 0; i < tally->domains[SITE]; i++)
		rate = fmin(rate, rate_in_tier(tally, SITE, &tally->loads[SITE][i]));
	return rate;
}

/* Between two places of the real rank's group. */
static int64_t farther(const struct tally *tally, uint32_t place, uint32_t other)
{
	const struct emu_fabric_config *fabric = &tally->config->fabric;
	uint32_t from = node_at(tally->flows, tally->flows->first, place);
	uint32_t to = node_at(tally->flows, tally->flows->first, other);

	return crosses(tally, LEAF, from, to) * fabric->spine_latency_ns +
	       crosses(tally, SITE, from, to) * fabric->wan_latency_ns;
}

/* The longest way down the first tree. */
static int64_t descend(const struct tally *tally, uint32_t place) /* NOLINT(misc-no-recursion) */
{
	struct emu_nccl_branch branch = emu_nccl_branch(tally->flows->nodes, place, false);
	int64_t longest = 0;

	for (uint32_t i = 0; i < branch.nr_children; i++)
		longest = emu_max(longest, farther(tally, place, branch.children[i]) +
						   descend(tally, branch.children[i]));
	return longest;
}

static void find_latencies(const struct tally *tally, struct emu_bottleneck *bottleneck)
{
	const struct emu_flows *flows = tally->flows;
	int64_t round_the_ring = 0, doubling = 0, rounds = 0;

	for (uint32_t place = 0; place < flows->nodes; place++) {
		int64_t hop = farther(tally, place, place + 1);

		bottleneck->farthest_ns = emu_max(bottleneck->farthest_ns, hop);
		round_the_ring += hop;
	}
	for (uint32_t step = 1; step < flows->nodes; step *= 2, rounds++)
		doubling += farther(tally, 0, step);
	if (flows->shape == EMU_SHAPE_RING)
		bottleneck->farther_ns = round_the_ring / emu_max(flows->nodes, 1);
	else if (flows->shape == EMU_SHAPE_TREE)
		bottleneck->farther_ns =
			descend(tally, 0) / emu_max(emu_nccl_tree_height(flows->nodes), 1);
	else if (flows->shape == EMU_SHAPE_DOUBLING)
		bottleneck->farther_ns = doubling / emu_max(rounds, 1);
	else
		bottleneck->farther_ns = bottleneck->farthest_ns;
}

int emu_topology_solve(const struct emu_config *config, const struct emu_flows *flows,
		       struct emu_bottleneck *bottleneck)
{
	struct tally tally = { .config = config, .flows = flows };
	int err = 0;

	*bottleneck = (struct emu_bottleneck){
		.rate = fair_rate(1, 1, 1, (double)config->fabric.background / EMU_WHOLE)
	};
	if ((!emu_has_leaves(config) && config->fabric.sites == 1) || flows->nodes < 2)
		return 0;
	if (tally_init(&tally)) {
		add_all(&tally);
		bottleneck->rate = fmin(bottleneck->rate, least_rate(&tally));
		find_latencies(&tally, bottleneck);
	} else {
		err = -ENOMEM;
	}
	tally_free(&tally);
	return err;
}
