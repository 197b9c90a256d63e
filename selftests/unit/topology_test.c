// SPDX-License-Identifier: MIT
#include "selftests/unit/timing_fixture.h"

#define RING (2 * ONCE * 63 / 64)
#define LEAVES "fabric.leaf_ports=8 fabric.oversubscription=4:1 "
#define NODES "cluster.ranks_per_node=4 node.nics=4 "

TEST_F(config, a_packed_ring_leaves_each_leaf_once_and_a_scattered_one_at_every_hop)
{
	EXPECT_NEAR(RING, ring(self, LEAVES), 0.01);
	EXPECT_NEAR(4 * RING, ring(self, LEAVES "fabric.placement=scattered"), 0.01);
	EXPECT_NEAR(2 * RING, ring(self, "fabric.leaf_ports=8 fabric.oversubscription=16"), 0.01);
	EXPECT_NEAR(RING, ring(self, LEAVES "fabric.placement=scattered fabric.topology=switch"),
		    0.01);
}

TEST_F(config, like_groups_contend_for_the_uplinks)
{
	const struct emu_op op = { EMU_OP_ALL_REDUCE, .ranks = 8, .bytes = SIZE };
	struct emu_method method = { EMU_NCCL, 1u << EMU_NCCL_RING, .placement = { 1, 1, 0, 8 } };

	EXPECT_NEAR(4 * 2 * ONCE * 7 / 8, time_as(self, LEAVES, op, method).all_ns, 0.01);
	method.placement.stride = 1;
	EXPECT_NEAR(2 * ONCE * 7 / 8, time_as(self, LEAVES, op, method).all_ns, 0.01);
}

TEST_F(config, an_all_to_all_sends_all_but_a_leafs_part_upwards)
{
	EXPECT_NEAR(4 * ONCE * 56 / 64, time_of(self, LEAVES, EMU_OP_ALL_TO_ALL, 0), 0.01);
}

TEST_F(config, hashes_collide_by_the_seed_and_adaptive_routes_do_not)
{
	const char *scattered =
		"fabric.topology=leaf-spine fabric.leaf_ports=8 fabric.placement=scattered";
	double least = INFINITY, most = 0;
	char settings[256];

	EXPECT_NEAR(RING, ring(self, scattered), 0.01);
	for (int seed = 1; seed <= 8; seed++) {
		double flows;

		snprintf(settings, sizeof(settings), "%s fabric.routing=hashed link.seed=%d",
			 scattered, seed);
		flows = ring(self, settings) / RING;
		EXPECT_NEAR(round(flows), flows, 0.01);
		least = fmin(least, round(flows));
		most = fmax(most, round(flows));
	}
	EXPECT_GE((int)least, 2);
	EXPECT_GT((int)most, (int)least);
}

TEST_F(config, background_traffic_gets_what_it_asks_for_up_to_a_fair_share)
{
	EXPECT_NEAR(RING / 0.7, ring(self, "fabric.background=30%"), 0.01);
	EXPECT_NEAR(RING / 0.5, ring(self, "fabric.background=90%"), 0.01);
	/* Eight other flows and the ring's one share two NICs' worth. */
	EXPECT_NEAR(RING * 9 / 2, ring(self, LEAVES "fabric.background=90%"), 0.01);
	EXPECT_NEAR(RING / 0.4, ring(self, LEAVES "fabric.background=20%"), 0.01);
}

TEST_F(config, nccl_uses_all_nics_and_gloos_ring_one)
{
	const struct emu_op op = { EMU_OP_ALL_REDUCE, .bytes = SIZE };

	EXPECT_NEAR(RING / 4, ring(self, NODES "node.latency=0"), 0.01);
	EXPECT_NEAR(RING,
		    time_as(self, NODES "cluster.host_delay=0", op, (struct emu_method){}).all_ns,
		    0.02);
}

TEST_F(config, rails_put_more_nodes_below_the_spine)
{
	const char *rail =
		NODES "fabric.leaf_ports=16 fabric.oversubscription=8 fabric.topology=rail";
	const char *leaves = NODES "fabric.leaf_ports=16 fabric.oversubscription=8";

	EXPECT_NEAR(ring(self, NODES), ring(self, rail), 0.001);
	EXPECT_NEAR(2 * ring(self, NODES), ring(self, leaves), 0.01);
}

TEST_F(config, only_what_crosses_the_wan_feels_it)
{
	const char *wan = "wan.sites=2 wan.rate=1gbit wan.latency=1ms";
	struct emu_op send = { EMU_OP_SEND, .rank = 30, .root = 31, .bytes = SIZE };
	const struct emu_method nccl = { .library = EMU_NCCL };

	EXPECT_NEAR(10 * RING, ring(self, wan), 0.01);
	EXPECT_NEAR(ONCE, time_as(self, wan, send, nccl).all_ns, 0.01);
	send.rank = 32;
	EXPECT_NEAR(10 * ONCE + 1e6, time_as(self, wan, send, nccl).all_ns, 0.001);
}

TEST_F(config, a_slow_peer_counts_only_in_its_groups)
{
	const struct emu_op op = { EMU_OP_ALL_REDUCE, .ranks = 8, .bytes = SIZE };
	const struct emu_method method = { EMU_NCCL, 1u << EMU_NCCL_RING,
					   .placement = { 1, 1, 1, 8 } };

	EXPECT_NEAR(2 * ONCE * 7 / 8, time_as(self, "peer.18-24.rate=5gbit", op, method).all_ns,
		    0.01);
	EXPECT_NEAR(4 * ONCE * 7 / 8, time_as(self, "peer.18-25.rate=5gbit", op, method).all_ns,
		    0.01);
}

TEST_F(config, the_time_of_the_last_rank_is_not_rounded)
{
	const struct emu_op scatter = { EMU_OP_SCATTER, 4, .bytes = 16 };

	EXPECT_NEAR(
		2e7,
		time_as(self, "cluster.world=4 peer.1.latency=10ms", scatter, (struct emu_method){})
			.all_ns,
		1e-5);
}

TEST_F(config, a_slow_peer_does_not_slow_the_root_s_link)
{
	const struct emu_op gather = { EMU_OP_GATHER, 4, .bytes = SIZE };

	EXPECT_NEAR(
		ONCE,
		time_as(self, "cluster.world=4 peer.1.rate=2500mbit", gather, (struct emu_method){})
			.rank_ns,
		0.01);
}

TEST_F(config, loss_shrinks_the_window_and_jitter_adds_latency)
{
	EXPECT_NEAR(2 * ring(self, "link.latency=1ms link.loss=0.01%"),
		    ring(self, "link.latency=1ms link.loss=0.04%"), 0.02);
	EXPECT_NEAR(ring(self, "link.latency=3ms"), ring(self, "link.latency=2ms link.jitter=1ms"),
		    0);
}

TEST_F(config, impossible_topologies_are_refused)
{
	static const char *const cases[][2] = {
		{ "wan.sites=3", "3 sites cannot share 64 nodes" },
		{ "fabric.topology=rail", "rails need several NICs" },
		{ "cluster.ranks_per_node=4 node.nics=3", "3 NICs cannot be shared" },
		{ NODES "fabric.topology=leaf-spine fabric.leaf_ports=6", "cannot be filled" },
		{ LEAVES "fabric.uplinks=9", "more uplinks" },
		{ "fabric.oversubscription=1:2", "out of range" },
		{ "at.3s.peer.64.delay=1s", "peer 64 is outside" },
		{ "at.3s.mtu=9000", "cannot change with time" },
		{ "at.soon.rate=1gbit", "needs a time" },
		{ "peer.1.stall_for=1s", "but not stalls" },
		{ "plugin.path=a;b", "cannot stand in an INI file" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		EXPECT_NE(0, describe(self, cases[i][0]));
		EXPECT_NE(NULL, strstr(messages(self), cases[i][1]))
		TH_LOG("%s", messages(self));
	}
}

/* One rank more than are simulated whole. */
TEST_F(config, large_worlds_go_on_from_the_simulated_ones)
{
	static const struct {
		enum emu_library library;
		enum emu_op_kind kind;
		uint32_t algorithms;
		uint64_t bytes;
	} cases[] = {
		{ EMU_GLOO, EMU_OP_ALL_REDUCE, 0, 4 },
		{ EMU_GLOO, EMU_OP_ALL_REDUCE, 0, 4096 * 4097 * 8 },
		{ EMU_GLOO, EMU_OP_ALL_GATHER, 0, 4096 * 4097 * 4 },
		{ EMU_GLOO, EMU_OP_ALL_TO_ALL, 0, 4096 * 4097 * 4 },
		{ EMU_GLOO, EMU_OP_GATHER, 0, 4096 * 4097 * 4 },
		{ EMU_GLOO, EMU_OP_BROADCAST, 0, 1 << 20 },
		{ EMU_NCCL, EMU_OP_ALL_REDUCE, 1u << EMU_NCCL_RING, 1 << 28 },
		{ EMU_NCCL, EMU_OP_ALL_GATHER, 1u << EMU_NCCL_RING, 4096 * 4097 * 4 },
		{ EMU_NCCL, EMU_OP_ALL_REDUCE, 1u << EMU_NCCL_TREE, 1 << 28 },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		const struct emu_op op = { cases[i].kind, .bytes = cases[i].bytes };
		const struct emu_method method = { cases[i].library,
						   .algorithms = cases[i].algorithms };

		EXPECT_NEAR(time_as(self, "link.latency=9us cluster.world=4096", op, method).all_ns,
			    time_as(self, "link.latency=9us cluster.world=4097", op, method).all_ns,
			    0.03);
	}
}

TEST_HARNESS_MAIN
