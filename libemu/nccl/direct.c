// SPDX-License-Identifier: MIT
/*
 * NCCL estimates each algorithm and protocol from nominal rates and a table of latencies, and takes
 * the least. The same sum, with the rates that the links achieve, is the time of its choice. Rates
 * are in bytes a microsecond, and times in microseconds. The tables have NCCL 2.30's figures.
 */
#include "libemu/nccl/direct.h"

#include <math.h>

#include "libemu/nccl/collective.h"
#include "libemu/view.h"
#include "libemu/nccl/tuning.h"
#include "libemu/nccl/wire.h"

#define PROTOCOLS (EMU_NCCL_LL128 + 1)

/* What NCCL expects of a link's nominal rate. */
#define EXPECTED_OF_NIC 0.96
#define EXPECTED_OF_NODE 0.8
/* A sum in the NVLink switch runs at this part of a ring's bus rate, as measured on 8 H200s. */
#define NVLS_PART 0.74

/*
 * Fitted to nccl-tests on A100s: once an operation is long enough to take all channels, it has a
 * fixed cost that NCCL's estimate leaves out.
 */
#define RAMP_US 42
#define HALF_RAMP_AT_US 4

struct delays {
	double launch, nvlink, pcie, network;
};

struct links {
	double inside, between; /* bus rates */
	double inside_us, between_us;
	bool expected; /* as NCCL sees them */
};

struct choice {
	const struct emu_config *config;
	const struct emu_op *op;
	uint32_t algorithm, protocol;
	double local, nodes;
};

struct cost {
	double latency, wire;
};

static const struct delays ring_delays[PROTOCOLS] = {
	[EMU_NCCL_LL] = { 6.6, 0.6, 1.0, 2.7 },
	[EMU_NCCL_LL128] = { 14, 1.9, 2.5, 4.0 },
	[EMU_NCCL_SIMPLE] = { 8.4, 3.4, 5.7, 14 },
};

static const struct delays tree_delays[PROTOCOLS] = {
	[EMU_NCCL_LL] = { 6.8, 0.6, 1.0, 5.0 },
	[EMU_NCCL_LL128] = { 14, 1.25, 1.9, 8.5 },
	[EMU_NCCL_SIMPLE] = { 8.4, 4.0, 4.0, 14 },
};

bool emu_nccl_is_direct(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method)
{
	if (method->library != EMU_NCCL || op->ranks < 2 || emu_op_paired(op) ||
	    emu_nccl_is_exchange(op) || op->kind == EMU_OP_BARRIER ||
	    op->kind == EMU_OP_ALL_GATHER_V)
		return false;
	return config->transport == EMU_TRANSPORT_RDMA ||
	       emu_stays_inside(op, emu_place(config, op, method->placement));
}

static bool can_run(const struct choice *choice, const struct emu_method *method)
{
	bool pcie = choice->config->interconnect == EMU_INTERCONNECT_PCIE && choice->local > 1;
	bool simple = choice->protocol == EMU_NCCL_SIMPLE;
	enum emu_op_kind kind = choice->op->kind;

	if ((method->algorithms && !(method->algorithms >> choice->algorithm & 1)) ||
	    (method->protocols && !(method->protocols >> choice->protocol & 1)))
		return false;
	/* LL128 relies on 128 bytes' arriving at once. */
	if (choice->protocol == EMU_NCCL_LL128 &&
	    (pcie || (choice->nodes > 1 && !choice->config->gpudirect)))
		return false;
	switch (choice->algorithm) {
	case EMU_NCCL_TREE:
		return kind == EMU_OP_ALL_REDUCE;
	case EMU_NCCL_PAT:
		return simple && choice->local == 1 &&
		       (kind == EMU_OP_ALL_GATHER || kind == EMU_OP_REDUCE_SCATTER);
	case EMU_NCCL_NVLS:
		return simple && kind == EMU_OP_ALL_REDUCE && choice->local > 2 &&
		       choice->config->interconnect == EMU_INTERCONNECT_NVLS;
	default:
		return choice->algorithm == EMU_NCCL_RING;
	}
}

/* After the protocol's flags. LL is also held back by the processors that poll for them. */
static double bus_rate(const struct choice *choice, const struct links *links)
{
	double rate = fmin(choice->local > 1 ? links->inside : INFINITY,
			   choice->nodes > 1 ? links->between : INFINITY);
	double most_in_ll = choice->nodes == 1 ? 87700 : choice->nodes == 2 ? 22500 : 19000;
	bool ring = choice->algorithm == EMU_NCCL_RING;

	if (choice->protocol == EMU_NCCL_LL)
		return fmin(rate / (ring ? 2 : 3.8), most_in_ll);
	if (choice->protocol == EMU_NCCL_LL128)
		return rate * (ring ? 0.92 : choice->nodes == 1 ? 7.0 / 9 : 120.0 / 128);
	return rate;
}

static double inside_hop(const struct choice *choice, const struct delays *delays,
			 const struct links *links)
{
	return fmax(choice->config->interconnect == EMU_INTERCONNECT_PCIE ? delays->pcie :
									    delays->nvlink,
		    links->inside_us);
}

/* Simple flushes what it has received, which takes the latency again. */
static double network_hop(const struct choice *choice, double own_us, const struct links *links)
{
	return own_us + links->between_us * (choice->protocol == EMU_NCCL_SIMPLE ? 2 : 1);
}

static struct cost ring_cost(const struct choice *choice, const struct links *links)
{
	const struct delays *delays = &ring_delays[choice->protocol];
	double laps = choice->op->kind == EMU_OP_ALL_REDUCE ? 2 : 1;
	double inside = inside_hop(choice, delays, links);
	double between = network_hop(
		choice, (choice->local > 1 ? delays : &tree_delays[choice->protocol])->network,
		links);
	bool simple = choice->protocol == EMU_NCCL_SIMPLE;
	struct cost cost;

	/* The proxy thread posts every step, also those that stay inside the node. */
	if (choice->nodes > 1)
		inside = fmax(inside, (links->expected ? 2 : 1) * (simple ? 3 : 1));
	cost.latency = delays->launch + laps * ((choice->op->ranks - choice->nodes) * inside +
						(choice->nodes - 1) * between);
	cost.wire = choice->op->bytes * emu_op_bus_factor(choice->op) / bus_rate(choice, links);
	if (links->expected && simple && laps == 2 && choice->nodes > 1)
		cost.latency *= 1.4;
	return cost;
}

/* NCCL expects less of a tree at middling sizes: in tenths, by powers of two from 64 bytes. */
static double expected_of_tree(const struct choice *choice)
{
	static const uint8_t ll128[] = { 10, 10, 10, 10, 10, 9, 8, 8, 8, 7, 6,
					 6,  6,	 6,  6,	 6,  8, 9, 9, 9, 9 };
	uint64_t bytes = choice->op->bytes;
	size_t place = bytes < 64 ? 0 : (size_t)log2(bytes / 64.0);

	if (choice->protocol != EMU_NCCL_LL128)
		return 0.92 * emu_nccl_tree_efficiency(choice->protocol, bytes);
	return 0.92 * (place < sizeof(ll128) ? ll128[place] / 10.0 : 1);
}

static struct cost tree_cost(const struct choice *choice, const struct links *links)
{
	const struct delays *delays = &tree_delays[choice->protocol];
	double way_up = (choice->local - 1) * inside_hop(choice, delays, links) +
			ceil(log2(choice->nodes)) * network_hop(choice, delays->network, links);

	return (struct cost){ delays->launch + 2 * way_up,
			      2.0 * choice->op->bytes / bus_rate(choice, links) /
				      (links->expected ? expected_of_tree(choice) : 1) };
}

static struct cost pat_cost(const struct choice *choice, const struct links *links)
{
	double hops = ceil(log2(choice->nodes)) * network_hop(choice, 14, links);

	return (struct cost){ 8 + hops / (links->expected ? 3.5 : 1) + 2.8 * choice->op->ranks,
			      choice->op->bytes / (0.75 * bus_rate(choice, links)) };
}

/* A tree joins the nodes. With two of them, each NIC carries the sum only once. */
static struct cost nvls_cost(const struct choice *choice, const struct links *links)
{
	double rate = NVLS_PART * links->inside;

	if (choice->nodes > 1)
		rate = fmin(rate, links->between / (choice->nodes > 2 ? 2 : 1));
	return (struct cost){ 25 + 2 * ceil(log2(choice->nodes)) * network_hop(choice, 20.9, links),
			      choice->op->bytes / rate };
}

static struct cost cost_of(const struct choice *choice, const struct links *links)
{
	switch (choice->algorithm) {
	case EMU_NCCL_RING:
		return ring_cost(choice, links);
	case EMU_NCCL_TREE:
		return tree_cost(choice, links);
	case EMU_NCCL_PAT:
		return pat_cost(choice, links);
	default:
		return nvls_cost(choice, links);
	}
}

static double bytes_a_microsecond(double bits_per_s)
{
	return bits_per_s / 8e6;
}

static bool choose(struct choice *choice, const struct emu_method *method)
{
	const struct emu_config *config = choice->config;
	const struct links links = {
		.inside = bytes_a_microsecond(EXPECTED_OF_NODE * config->node_rate_bits_per_s),
		.between = bytes_a_microsecond(EXPECTED_OF_NIC * config->rate_bits_per_s *
					       emu_view_nics(config, choice->op, method)),
		.expected = true,
	};
	struct choice tried = *choice;
	double best = INFINITY;

	for (tried.algorithm = 0; tried.algorithm <= EMU_NCCL_NVLS; tried.algorithm++) {
		for (tried.protocol = 0; tried.protocol < PROTOCOLS; tried.protocol++) {
			struct cost cost = can_run(&tried, method) ? cost_of(&tried, &links) :
								     (struct cost){ INFINITY, 0 };

			if (cost.latency + cost.wire < best) {
				best = cost.latency + cost.wire;
				*choice = tried;
			}
		}
	}
	return best < INFINITY;
}

static int find_links(const struct choice *choice, struct emu_method method, struct links *links)
{
	const struct emu_config *config = choice->config;
	struct emu_link_model link;
	struct emu_config view;
	int err;

	method.algorithms =
		1u << (choice->algorithm == EMU_NCCL_NVLS ? EMU_NCCL_TREE : choice->algorithm);
	err = emu_view(config, choice->op, &method, &view);
	/* The hops inside the node are counted here. */
	view.share.crossing = 1;
	err = err ?: emu_view_worst_link(&view, choice->op, method.placement, &link);
	if (err)
		return err;
	*links = (struct links){
		.inside = bytes_a_microsecond((double)config->node_rate_bits_per_s *
					      config->node_efficiency / EMU_WHOLE),
		.between = bytes_a_microsecond(link.settings.rate_bits_per_s) * link.settings.mss /
			   (link.settings.mss + link.settings.overhead),
		.inside_us = config->node_latency_ns / 1e3,
		.between_us = link.settings.latency_ns / 1e3,
	};
	return 0;
}

static int64_t nanoseconds(double microseconds)
{
	return llround(fmin(1e3 * microseconds, EMU_YEAR_NS));
}

int emu_nccl_direct_time(const struct emu_config *config, const struct emu_op *op,
			 const struct emu_method *method, struct emu_op_time *time)
{
	uint32_t local = emu_min(emu_place(config, op, method->placement).local, op->ranks);
	struct choice choice = { config, op, .local = local,
				 .nodes = emu_div_up(op->ranks, local) };
	struct links links;
	struct cost cost;
	int err = choose(&choice, method) ? find_links(&choice, *method, &links) : -ENOTSUP;

	if (err)
		return err;
	cost = cost_of(&choice, &links);
	cost.latency += RAMP_US * cost.wire / (cost.wire + HALF_RAMP_AT_US);
	*time = (struct emu_op_time){
		.rank_ns = op->bytes ? nanoseconds(cost.latency + cost.wire) : 0,
		.busy_ns = nanoseconds(cost.wire),
		.algorithm = choice.algorithm,
		.protocol = choice.protocol,
		.algorithm_name = choice.algorithm == EMU_NCCL_NVLS ?
					  "nvls" :
					  emu_nccl_algorithm_names[choice.algorithm],
		.protocol_name = choice.protocol == EMU_NCCL_LL128 ?
					 "ll128" :
					 emu_nccl_protocol_names[choice.protocol],
	};
	time->all_ns = time->rank_ns;
	time->link_ns = choice.nodes > 1 ? time->busy_ns : 0;
	return 0;
}
