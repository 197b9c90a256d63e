// SPDX-License-Identifier: MIT
/*
 * NCCL finds how many channels of what speed the NIC can carry, estimates the time of each
 * algorithm and protocol on those, and spreads the operation over the channels. Its constants are
 * not measurements of our network: they only have to lead to the same choice. Speeds are in GB/s
 * and times in microseconds, in single precision where rounding decides.
 *
 * The rules from 2.31 on were inferred from the choices that NVIDIA's builds make.
 */
#include "libemu/nccl/tuning.h"

#include <math.h>

#include "libemu/core/platform.h"

#define KIB 1024
#define SEARCH_CHANNELS_MAX 32
#define P2P_CHUNK (128 * KIB)

/* The speeds that a channel can have. */
static const float speeds[] = { 48, 45, 42, 40, 30,   24,   22,	   20,	 17.5F,
				15, 12, 6,  3,	2.4F, 1.2F, 0.24F, 0.12F };
#define SPEED_COUNT (sizeof(speeds) / sizeof(speeds[0]))
#define FALLBACK_SPEED 0.1F

/* What the search finds. A communicator has each of these channels twice. */
struct graph {
	uint32_t channels;
	float ring_speed;
	/* The second is for two nodes, where NCCL expects a tree to go faster. */
	float tree_speed, pair_speed;
	float latency;
};

struct cost {
	float latency, speed;
};

static bool since(const struct emu_nccl_setup *setup, int version)
{
	return !setup->version || setup->version >= version;
}

static uint32_t log2_down(uint64_t value)
{
	return 63 - __builtin_clzll(value);
}

static uint32_t power_of_two_up(uint32_t value)
{
	return 1U << log2_down(2 * value - 1);
}

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return emu_div_up(value, unit) * unit;
}

static float nic_speed(const struct emu_nccl_setup *setup)
{
	return (setup->nic_mbits_per_s ? setup->nic_mbits_per_s : 10000) / 8000.0;
}

static float pcie_speed(const struct emu_nccl_setup *setup)
{
	return ldexpf(1.5F, setup->pcie_generation ? (int)setup->pcie_generation : 5);
}

static float path_speed(const struct emu_nccl_setup *setup)
{
	return fminf(nic_speed(setup), pcie_speed(setup));
}

/* A link's remainder is kept to three decimals. */
static uint32_t fit_on_link(float link, float speed)
{
	uint32_t channels = 0;

	for (; link >= speed && channels < SEARCH_CHANNELS_MAX; channels++)
		link = roundf((link - speed) * 1000) / 1000;
	return channels;
}

/* NCCL charges a fifth more for PCIe traffic through Intel's CPUs. */
static uint32_t fit(const struct emu_nccl_setup *setup, float speed)
{
	return emu_min(fit_on_link(nic_speed(setup), speed),
		       fit_on_link(pcie_speed(setup), setup->intel ? speed * 6 / 5 : speed));
}

/* The greatest total, trying down to half the speed of the best so far. */
static void search_rings(const struct emu_nccl_setup *setup, struct graph *graph)
{
	for (size_t i = 0; i < SPEED_COUNT && speeds[i] > 0.49 * graph->ring_speed; i++) {
		uint32_t channels = fit(setup, speeds[i]);

		if (channels * speeds[i] > graph->channels * graph->ring_speed) {
			graph->channels = channels;
			graph->ring_speed = speeds[i];
		}
	}
	if (graph->ring_speed >= 25) {
		graph->channels *= 2;
		graph->ring_speed /= 2;
	}
}

/* As many trees as rings. */
static void search_trees(const struct emu_nccl_setup *setup, struct graph *graph)
{
	size_t i = 0;

	while (i + 1 < SPEED_COUNT && fit(setup, speeds[i]) < graph->channels)
		i++;
	graph->tree_speed = speeds[i];
	while (i && speeds[i] < 2 * graph->tree_speed)
		i--;
	graph->pair_speed = speeds[i];
}

static struct graph search(const struct emu_nccl_setup *setup)
{
	struct graph graph = { .latency = setup->nic_latency_us };

	search_rings(setup, &graph);
	if (!graph.channels)
		return (struct graph){ 1, FALLBACK_SPEED, FALLBACK_SPEED, FALLBACK_SPEED, 0 };
	search_trees(setup, &graph);
	return graph;
}

static bool has_blocks(const struct emu_op *op)
{
	return op->kind == EMU_OP_ALL_GATHER || op->kind == EMU_OP_REDUCE_SCATTER;
}

static bool is_chain(const struct emu_op *op)
{
	return op->kind == EMU_OP_BROADCAST || op->kind == EMU_OP_REDUCE;
}

static float hop_latency(const struct graph *graph, enum emu_nccl_protocol protocol)
{
	return protocol == EMU_NCCL_LL ? 5 + graph->latency : 14 + 2 * graph->latency;
}

static double ll_speed_limit(const struct emu_nccl_setup *setup, uint32_t ranks)
{
	if (setup->intel)
		return ranks == 2 ? 39 : 20.4;
	return ranks == 2 ? 22.5 : 19;
}

static float trees_speed(const struct graph *graph, uint32_t ranks)
{
	return graph->channels * (ranks == 2 ? graph->pair_speed : graph->tree_speed);
}

static struct cost ring_cost(const struct emu_nccl_setup *setup, const struct graph *graph,
			     const struct emu_op *op, enum emu_nccl_protocol protocol)
{
	uint32_t hops = (op->kind == EMU_OP_ALL_REDUCE ? 2 : 1) * (op->ranks - 1);
	bool ll = protocol == EMU_NCCL_LL;
	struct cost cost = { ll ? 6.6F : 8.4F, graph->channels * graph->ring_speed };

	if (ll)
		cost.speed = fmin(cost.speed / 2, ll_speed_limit(setup, op->ranks));
	if (is_chain(op)) {
		cost.latency += ll ? 2.7F : 14;
		return cost;
	}
	cost.speed *= (float)op->ranks / hops;
	cost.latency += hops * hop_latency(graph, protocol);
	if (!ll && op->kind == EMU_OP_ALL_REDUCE &&
	    op->bytes / (2ULL * graph->channels * op->ranks) >= 64)
		cost.latency *= 1.4;
	return cost;
}

/* In tenths, by powers of two from 64 bytes. */
float emu_nccl_tree_efficiency(enum emu_nccl_protocol protocol, uint64_t bytes)
{
	static const uint8_t tenths[EMU_NCCL_PROTOCOLS][23] = {
		[EMU_NCCL_SIMPLE] = { 9, 9, 9, 9, 9, 9, 9, 8, 7, 6, 6, 5,
				      5, 5, 5, 6, 7, 8, 7, 7, 8, 9, 9 },
		[EMU_NCCL_LL] = { 10, 10, 10, 10, 9, 8, 7, 7,  7,  7,  6, 5,
				  4,  4,  5,  6,  7, 8, 9, 10, 10, 10, 10 },
	};

	if (bytes < 64 || log2_down(bytes / 64) >= sizeof(tenths[0]))
		return 1;
	return tenths[protocol][log2_down(bytes / 64)] / 10.0F;
}

static struct cost tree_cost(const struct emu_nccl_setup *setup, const struct graph *graph,
			     const struct emu_op *op, enum emu_nccl_protocol protocol)
{
	double channel_limit = op->ranks == 2 ? 41.4 : 36;
	double speed = fmin(0.92 * trees_speed(graph, op->ranks), graph->channels * channel_limit);
	bool ll = protocol == EMU_NCCL_LL;

	if (ll)
		speed = fmin(speed / 3.8, ll_speed_limit(setup, op->ranks));
	/* A node with one GPU loses 15%, and everything goes both up and down. */
	return (struct cost){
		(ll ? 6.8F : 8.4F) + 2 * log2_down(op->ranks) * hop_latency(graph, protocol),
		speed * 0.85 / 2 * emu_nccl_tree_efficiency(protocol, op->bytes),
	};
}

static struct cost pat_cost(const struct emu_nccl_setup *setup, const struct graph *graph,
			    const struct emu_op *op)
{
	float hop = hop_latency(graph, EMU_NCCL_SIMPLE), speed = trees_speed(graph, op->ranks);

	if (since(setup, 23100)) {
		hop -= graph->latency;
		speed = graph->channels * graph->tree_speed;
	}
	return (struct cost){ 8 + log2_down(op->ranks) * hop / 3.5 + 2.8 * op->ranks,
			      0.75F * speed };
}

static bool allows(uint32_t set, uint32_t member)
{
	return !set || set & 1U << member;
}

/* Infinite if the pair cannot run @op. */
static float estimate(const struct emu_nccl_setup *setup, const struct graph *graph,
		      const struct emu_op *op, enum emu_nccl_algorithm algorithm,
		      enum emu_nccl_protocol protocol)
{
	struct cost cost;

	if (!allows(setup->algorithms, algorithm) || !allows(setup->protocols, protocol))
		return INFINITY;
	if (algorithm == EMU_NCCL_RING)
		cost = ring_cost(setup, graph, op, protocol);
	else if (algorithm == EMU_NCCL_TREE && op->kind == EMU_OP_ALL_REDUCE)
		cost = tree_cost(setup, graph, op, protocol);
	else if (algorithm == EMU_NCCL_PAT && has_blocks(op) && protocol == EMU_NCCL_SIMPLE)
		cost = pat_cost(setup, graph, op);
	else
		return INFINITY;
	return cost.latency + op->bytes / (1000 * cost.speed);
}

static bool choose(const struct emu_nccl_setup *setup, const struct graph *graph,
		   struct emu_nccl_task *task)
{
	float best = INFINITY;

	for (uint32_t algorithm = 0; algorithm < EMU_NCCL_ALGORITHMS; algorithm++) {
		for (uint32_t protocol = 0; protocol < EMU_NCCL_PROTOCOLS; protocol++) {
			float time = estimate(setup, graph, &task->op, algorithm, protocol);

			if (time < best) {
				best = time;
				task->algorithm = algorithm;
				task->protocol = protocol;
			}
		}
	}
	return best < INFINITY;
}

/* A channel is worth starting if each of its threads gets enough to do. */
static uint32_t worthwhile_channels(const struct emu_nccl_setup *setup, const struct graph *graph,
				    const struct emu_nccl_task *task)
{
	bool ring = task->algorithm == EMU_NCCL_RING, pat = task->algorithm == EMU_NCCL_PAT;
	uint64_t threads = pat ? 640 : 512, per_thread = 64;

	if (pat && !since(setup, 23200))
		return task->channels;
	if (task->protocol == EMU_NCCL_LL)
		per_thread = ring ? 8ULL * task->op.ranks : 8;
	else if (ring && graph->channels * graph->ring_speed <= 12 && !since(setup, 23100))
		threads = 256;
	return emu_max(1, emu_min(task->op.bytes / (threads * per_thread), task->channels));
}

static uint64_t chunk_bytes(const struct emu_nccl_task *task, uint64_t share)
{
	uint64_t chunk = 512 * KIB, chunks_wanted = task->op.kind == EMU_OP_ALL_GATHER ? 32 : 16;

	if (task->protocol == EMU_NCCL_LL)
		return 32 * KIB;
	if (task->algorithm == EMU_NCCL_RING && !is_chain(&task->op))
		return 4 * chunk;
	while (task->algorithm == EMU_NCCL_PAT && chunk > 64 * KIB &&
	       chunk * chunks_wanted > share * task->op.ranks)
		chunk /= 2;
	return chunk;
}

/* The traffic that NCCL reckons for each byte of a share. */
static uint64_t traffic_weight(const struct emu_nccl_task *task)
{
	const struct emu_op *op = &task->op;
	uint64_t weight = has_blocks(op) ? op->ranks : is_chain(op) ? 1 : 2;

	return task->protocol == EMU_NCCL_LL ? 4 * weight : weight;
}

/*
 * Each channel takes its part of the traffic in whole cells, and the last that there is takes the
 * rest. The part is rounded down, so a few bytes can spill onto a channel more than @channels.
 */
static void spread(const struct emu_nccl_setup *setup, uint32_t channels,
		   struct emu_nccl_task *task)
{
	uint64_t left = task->op.bytes / (has_blocks(&task->op) ? task->op.ranks : 1);
	uint64_t cell_traffic = since(setup, 22900) ? 32 * KIB : 16 * KIB;
	uint64_t weight = traffic_weight(task);
	uint64_t cell = round_up(emu_div_up(cell_traffic, weight), 16);
	uint64_t traffic = emu_max(left * weight / channels, 1);
	uint64_t part = round_up(emu_div_up(traffic, weight), cell);

	while (left) {
		struct emu_nccl_share *share = &task->shares[task->nr_shares++];

		share->bytes = left < part || task->nr_shares == task->channels ? left : part;
		share->chunk_bytes = chunk_bytes(task, share->bytes);
		left -= share->bytes;
	}
}

/* At most; fewer in a large communicator, so that an all-to-all does not crowd the channels. */
static uint32_t channels_per_peer(const struct emu_nccl_setup *setup, uint32_t channels,
				  uint32_t ranks)
{
	uint32_t most;

	if (!since(setup, 22900))
		return ranks <= 2 * channels ? 2 : 1;
	most = power_of_two_up(emu_max(emu_div_up((int)path_speed(setup), 14), 1));
	while (most > 1 && most * emu_div_up(ranks, 8) > power_of_two_up(channels))
		most /= 2;
	return most;
}

/* Starts with the channels that no other peer would need, and doubles them if they are full. */
static uint32_t p2p_channels(const struct emu_nccl_setup *setup, const struct emu_nccl_task *task)
{
	uint32_t most = channels_per_peer(setup, task->channels, task->op.ranks), used = most;

	while (used > 1 && (uint64_t)used * task->op.ranks > power_of_two_up(task->channels))
		used /= 2;
	used = emu_max(emu_min(used, emu_div_up(task->op.bytes, P2P_CHUNK / 2)), 1);
	while (2 * used <= most && emu_div_up(task->op.bytes, used) > P2P_CHUNK)
		used *= 2;
	return used;
}

static void tune_p2p(const struct emu_nccl_setup *setup, struct emu_nccl_task *task)
{
	uint64_t left = task->op.bytes, chunk = P2P_CHUNK, part;

	if (left < P2P_CHUNK)
		chunk /= 4;
	else if (left < 8 * P2P_CHUNK)
		chunk /= 2;
	task->algorithm = EMU_NCCL_P2P;
	task->protocol = EMU_NCCL_SIMPLE;
	task->nr_shares = p2p_channels(setup, task);
	part = round_up(emu_div_up(left, task->nr_shares), 4 * KIB);
	for (uint32_t i = 0; i < task->nr_shares; i++) {
		task->shares[i] = (struct emu_nccl_share){ emu_min(left, part), chunk };
		left -= task->shares[i].bytes;
	}
}

int emu_nccl_tune(const struct emu_nccl_setup *setup, const struct emu_op *op,
		  struct emu_nccl_task *task)
{
	struct graph graph = search(setup);

	*task = (struct emu_nccl_task){ .op = *op, .channels = 2 * graph.channels };
	if (op->ranks < 2)
		return -EINVAL;
	if (emu_op_paired(op)) {
		tune_p2p(setup, task);
		return 0;
	}
	if (op->kind != EMU_OP_ALL_REDUCE && !has_blocks(op) && !is_chain(op))
		return -EINVAL;
	if (!choose(setup, &graph, task))
		return -ENOTSUP;
	spread(setup, worthwhile_channels(setup, &graph, task), task);
	return 0;
}
