// SPDX-License-Identifier: MIT
/* NCCL's model, held against what has to be true of any cluster. */
#include "kselftest_harness.h"

#include "libemu/array.h"
#include "libemu/collective.h"
#include "libemu/fabric.h"
#include "libemu/nccl/plan.h"
#include "libemu/nccl/tree.h"

#define MIB ((uint64_t)1 << 20)

static const uint32_t worlds[] = { 2, 3, 4, 7, 8, 13, 32, 33, 64, 100, 1025 };

static const struct way {
	enum emu_op_kind kind;
	enum emu_nccl_algorithm algorithm;
} ways[] = {
	{ EMU_OP_ALL_REDUCE, EMU_NCCL_RING },	  { EMU_OP_ALL_REDUCE, EMU_NCCL_TREE },
	{ EMU_OP_ALL_GATHER, EMU_NCCL_RING },	  { EMU_OP_ALL_GATHER, EMU_NCCL_PAT },
	{ EMU_OP_REDUCE_SCATTER, EMU_NCCL_RING }, { EMU_OP_REDUCE_SCATTER, EMU_NCCL_PAT },
	{ EMU_OP_BROADCAST, EMU_NCCL_RING },	  { EMU_OP_REDUCE, EMU_NCCL_RING },
};

static struct emu_config cluster(uint32_t world, int64_t rate, int64_t latency)
{
	struct emu_config config;

	emu_config_init(&config);
	config.world = world;
	config.rate_bits_per_s = rate;
	config.latency_ns = latency;
	config.framing = EMU_FRAMING_NONE;
	config.window = EMU_WINDOW_OPEN;
	return config;
}

/* Until the last rank returns, or a negative errno. */
static int64_t time_of(struct emu_config config, struct way way, uint32_t rank, uint64_t bytes)
{
	const struct emu_op op = { way.kind, (uint32_t)config.world, rank, 0, bytes, 4 };
	const struct emu_method method = { EMU_NCCL, 1u << way.algorithm,
					   .protocols = 1u << EMU_NCCL_SIMPLE };
	struct emu_op_time time;

	return emu_collective_time(&config, &op, &method, &time) ?: time.all_ns;
}

TEST(each_tree_spans_all_ranks_and_parents_know_their_children)
{
	for (size_t i = 0; i < 2 * EMU_LENGTH(worlds); i++) {
		uint32_t ranks = worlds[i / 2], edges = 0;

		for (uint32_t rank = 0; rank < ranks; rank++) {
			struct emu_nccl_branch branch = emu_nccl_branch(ranks, rank, i % 2);

			ASSERT_LE(emu_nccl_depth(ranks, rank, i % 2), emu_nccl_tree_height(ranks));
			for (uint32_t k = 0; k < branch.nr_children; k++, edges++)
				ASSERT_EQ(rank,
					  emu_nccl_branch(ranks, branch.children[k], i % 2).parent);
		}
		ASSERT_EQ(ranks - 1, edges);
	}
}

/* NCCL makes as many channels at both rates. */
TEST(nothing_beats_its_link_and_a_faster_one_is_faster)
{
	for (size_t i = 0; i < EMU_LENGTH(worlds) * EMU_LENGTH(ways); i++) {
		const struct way way = ways[i % EMU_LENGTH(ways)];
		uint32_t ranks = worlds[i / EMU_LENGTH(ways)], rank = i * 7 % ranks;
		const struct emu_op op = {
			way.kind, ranks, rank, 0, 4 * MIB / ranks / 16 * 16 * ranks, 4
		};
		int64_t slow = time_of(cluster(ranks, 10000000000, 10000), way, rank, op.bytes);

		ASSERT_GE(slow, 0.8 * op.bytes * emu_op_bus_factor(&op));
		ASSERT_LT(time_of(cluster(ranks, 16000000000, 10000), way, rank, op.bytes), slow);
	}
}

TEST(a_small_operation_takes_a_latency_for_each_hop)
{
	const int64_t latency = 1000000;

	for (uint32_t levels = 2; levels <= 14; levels += 3) {
		uint32_t ranks = 1u << levels;
		const struct emu_config config = cluster(ranks, 100000000000000, latency);

		EXPECT_EQ(2 * (ranks - 1), time_of(config, ways[0], 1, 4) / latency);
		EXPECT_EQ(2 * levels, time_of(config, ways[1], 1, 4) / latency);
		EXPECT_EQ(ranks - 1, time_of(config, ways[6], ranks / 2, 4) / latency);
	}
}

/* As ZeRO hands out its shards. */
static int64_t broadcast_from_each(uint32_t ranks)
{
	const struct emu_config config = cluster(ranks, 1000000000, 100000);
	const struct emu_link_settings settings = emu_fabric_link(&config);
	struct emu_nccl_connection connections[EMU_NCCL_MAX_CONNECTIONS];
	struct emu_nccl_part part = { { EMU_OP_BROADCAST, ranks, 5, 0, 65536, 1 },
				      .share = { 65536, 65536 },
				      .connections = connections };
	struct emu_link_model link;
	struct emu_nccl_situation situation = { &part, 1, 2, .link = &link };
	struct emu_nccl_plan plan;
	int64_t time = 0;

	emu_link_model_init(&link, &settings);
	for (; part.op.root < ranks; part.op.root++) {
		part.nr_connections = emu_nccl_connections(&part, connections);
		for (size_t i = 0; i < part.nr_connections; i++) {
			connections[i].messages = 1;
			connections[i].socket = connections[i].sends;
		}
		if (emu_nccl_plan(&situation, &plan))
			return -1;
		time += plan.end_ns;
		emu_nccl_lags_after(&plan, 0, &situation.lags);
		emu_nccl_plan_free(&plan);
	}
	return (time + emu_nccl_latest_lag(&situation.lags)) / ranks;
}

TEST(folded_chains_with_other_roots_follow_each_other_closely)
{
	int64_t exact = broadcast_from_each(EMU_NCCL_EXACT_RANKS);

	EXPECT_GT(broadcast_from_each(200), exact * 0.9);
	EXPECT_LT(broadcast_from_each(200), exact * 1.1);
}

/* One rank more than are all simulated is folded, and a tree of 64 has only one level more. */
TEST(folding_continues_where_the_simulation_of_all_ranks_ends)
{
	const uint32_t exact = EMU_NCCL_EXACT_RANKS;
	int64_t chains[2], trees[3];

	for (uint32_t i = 0; i < 2; i++)
		chains[i] = time_of(cluster(exact + i, 10000000000, 20000), ways[6], 17, 16 * MIB);
	for (uint32_t i = 0; i < 3; i++)
		trees[i] =
			time_of(cluster(exact / 2 << i, 10000000000, 20000), ways[1], 6, 64 * MIB);
	EXPECT_GT(chains[1], chains[0]);
	EXPECT_LT(chains[1], chains[0] * 1.04);
	EXPECT_GT(trees[2], trees[1] * 0.98);
	EXPECT_LT(trees[2], trees[1] + 2 * llabs(trees[1] - trees[0]) + trees[1] / 50);
}

FIXTURE(kernel)
{
	struct emu_link_model link;
	struct emu_nccl_connection connections[EMU_NCCL_MAX_CONNECTIONS];
	struct emu_nccl_part part;
	struct emu_nccl_situation situation;
	struct emu_nccl_plan plan;
};

/* The root of a tree of 8 ranks, on one channel. */
FIXTURE_SETUP(kernel)
{
	const struct emu_link_settings gigabit = { 1000000000, 1000000, 0, 1448, 90, 0, false };

	*self = (FIXTURE_DATA(kernel)){
		.part = { .op = { EMU_OP_ALL_REDUCE, 8, 0, 0, MIB, 4 },
			  .algorithm = EMU_NCCL_TREE,
			  .share = { MIB, MIB / 8 },
			  .connections = self->connections },
		.situation = { .parts = &self->part, .nr_parts = 1, .link = &self->link },
	};
	ASSERT_EQ(0, emu_link_model_init(&self->link, &gigabit));
	self->part.nr_connections = emu_nccl_connections(&self->part, self->connections);
	for (size_t i = 0; i < self->part.nr_connections; i++) {
		self->connections[i].messages = 8;
		self->connections[i].socket = self->situation.nr_sockets++;
	}
}

FIXTURE_TEARDOWN(kernel)
{
	emu_nccl_plan_free(&self->plan);
}

TEST_F(kernel, a_root_that_ends_early_waits_for_the_leaves_in_the_next)
{
	int64_t first, all;

	ASSERT_EQ(0, emu_nccl_plan(&self->situation, &self->plan));
	first = self->plan.end_ns;
	all = self->plan.all_ns;
	ASSERT_GT(all, first + 3000000);
	emu_nccl_lags_after(&self->plan, 0, &self->situation.lags);
	emu_nccl_plan_free(&self->plan);
	ASSERT_EQ(0, emu_nccl_plan(&self->situation, &self->plan));
	EXPECT_GT(self->plan.end_ns, all * 0.9);
}

TEST_F(kernel, a_count_that_is_not_the_algorithms_is_refused)
{
	self->connections[0].messages++;
	EXPECT_EQ(-EPROTO, emu_nccl_plan(&self->situation, &self->plan));
}

TEST_F(kernel, a_share_that_no_engine_could_hold_is_refused)
{
	self->part.share = (struct emu_nccl_share){ (uint64_t)1 << 39, 16 };
	EXPECT_EQ(-E2BIG, emu_nccl_plan(&self->situation, &self->plan));
}

/* A kernel with that many ring all-reduces, each on two sockets of its own. */
static int plan_rings(FIXTURE_DATA(kernel) * self, uint32_t rings)
{
	static struct emu_nccl_connection connections[257][2];
	static struct emu_nccl_part parts[257];

	self->part.algorithm = EMU_NCCL_RING;
	self->part.nr_connections = emu_nccl_connections(&self->part, self->connections);
	self->situation.nr_sockets = 0;
	for (uint32_t i = 0; i < rings; i++) {
		parts[i] = self->part;
		parts[i].connections = connections[i];
		for (int k = 0; k < 2; k++) {
			connections[i][k] = self->connections[k];
			connections[i][k].messages = emu_nccl_messages(&self->part);
			connections[i][k].socket = self->situation.nr_sockets++;
		}
	}
	self->situation.parts = parts;
	self->situation.nr_parts = rings;
	emu_nccl_plan_free(&self->plan);
	return emu_nccl_plan(&self->situation, &self->plan);
}

TEST_F(kernel, collectives_may_send_on_256_sockets)
{
	EXPECT_EQ(0, plan_rings(self, 256));
	EXPECT_EQ(-E2BIG, plan_rings(self, 257));
}

TEST_HARNESS_MAIN
