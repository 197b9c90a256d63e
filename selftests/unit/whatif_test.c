// SPDX-License-Identifier: MIT
#include "selftests/unit/timing_fixture.h"

#include "libemu/bookings.h"
#include "libemu/stragglers.h"

#define MS 1000000
#define LEAVES "fabric.leaf_ports=8 fabric.oversubscription=4 "
#define RDMA "link.transport=rdma link.rate=200gbit cluster.ranks_per_node=8 node.nics=auto "

static double all_reduce(FIXTURE_DATA(config) * self, const char *settings)
{
	return time_of(self, settings, EMU_OP_ALL_REDUCE, 0);
}

static void write_table(const char *text)
{
	FILE *file = fopen("job.ini", "w");

	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

TEST_F(config, each_algorithm_moves_what_the_textbook_says)
{
	EXPECT_NEAR(2 * ONCE * 63 / 64, all_reduce(self, "collective.algorithm=halving-doubling"),
		    0.001);
	EXPECT_NEAR(2 * ONCE * 63 / 64,
		    all_reduce(self, "collective.algorithm=scatter-reduce-allgather"), 0.001);
	EXPECT_NEAR(2 * ONCE * 16,
		    all_reduce(self, "collective.algorithm=parameter-server collective.servers=4"),
		    0.001);
	EXPECT_NEAR(ONCE, all_reduce(self, "collective.algorithm=switch"), 0.001);
	EXPECT_NEAR(2 * ONCE, all_reduce(self, "collective.algorithm=tree"), 0.15);
}

TEST_F(config, each_algorithm_has_its_hops)
{
	const struct emu_op op = { EMU_OP_ALL_REDUCE, .bytes = 4 };
	const struct emu_method gloo = {};

	EXPECT_NEAR(
		12 * MS,
		time_as(self, "link.latency=1ms collective.algorithm=halving-doubling", op, gloo)
			.all_ns,
		0.001);
	EXPECT_NEAR(
		14 * MS,
		time_as(self,
			"link.latency=1ms collective.algorithm=halving-doubling cluster.world=65",
			op, gloo)
			.all_ns,
		0.001);
	EXPECT_NEAR(
		28 * MS,
		time_as(self, LEAVES "link.latency=1ms collective.algorithm=hierarchical", op, gloo)
			.all_ns,
		0.001);
	EXPECT_NEAR(MS,
		    time_as(self, "link.latency=1ms collective.algorithm=switch", op, gloo).all_ns,
		    0.001);
}

TEST_F(config, sums_within_a_rack_spare_its_uplinks)
{
	EXPECT_NEAR(4 * ONCE, all_reduce(self, LEAVES "collective.algorithm=switch"), 0.001);
	EXPECT_NEAR(ONCE, all_reduce(self, LEAVES "collective.algorithm=switch-per-rack"), 0.001);
	EXPECT_NEAR(2 * ONCE * 7 / 8 * (1 + 4.0 / 8),
		    all_reduce(self, LEAVES "collective.algorithm=hierarchical"), 0.001);
}

TEST_F(config, halving_doubling_crosses_the_wan_in_any_world)
{
	EXPECT_GT(
		all_reduce(
			self,
			"cluster.world=48 wan.sites=2 wan.rate=1gbit collective.algorithm=halving-doubling"),
		10 * ONCE);
}

TEST_F(config, compression_has_cgxs_ratio_and_its_codecs_time)
{
	double plain = 2 * ONCE * 63 / 64;

	EXPECT_NEAR(plain / 7.877, all_reduce(self, "compression.bits=4"), 0.001);
	EXPECT_NEAR(plain * (2 + 1) / 32,
		    all_reduce(self, "compression.bits=2 compression.bucket=64"), 0.001);
	EXPECT_NEAR(plain / 7.877 + ONCE * (3 + 1.0 / 64),
		    all_reduce(self, "compression.bits=4 compression.codec_rate=10gbit"), 0.001);
	EXPECT_NEAR(ONCE / 7.877,
		    all_reduce(self, "compression.bits=4 collective.algorithm=switch"), 0.001);
	EXPECT_NEAR(plain / 4, ring(self, "compression.nic_ratio=4"), 0.01);
}

TEST_F(config, only_gradients_are_compressed)
{
	const char *both = "compression.bits=4 compression.nic_ratio=4";

	EXPECT_NEAR(time_of(self, "", EMU_OP_ALL_GATHER, 0),
		    time_of(self, both, EMU_OP_ALL_GATHER, 0), 0);
	EXPECT_NEAR(ring(self, ""),
		    ring(self, "compression.bits=4 compression.min_elements=99999999"), 0);
	EXPECT_NEAR(ring(self, ""), ring(self, "compression.bits=4 parallel.tp=64"), 0);
}

TEST_F(config, a_table_gives_each_layer_its_bits)
{
	const char *settings = "compression.layers=job.ini compression.bits=4";

	write_table(
		"\xef\xbb\xbfName;Bits;Elements\r\n\"a;\"\"b\"\"\n\";8;2000\r\n\r\nc;;6000\r\nd;32;1000\r\nbias;2;1000\r\n");
	ASSERT_EQ(0, describe(self, settings));
	EXPECT_NEAR(0.8, self->config.loaded->layers.coded, 1e-9);
	EXPECT_NEAR(5, self->config.loaded->layers.bits, 1e-9);
	EXPECT_NEAR(2 * ONCE * 63 / 64 * (0.8 * 5.0625 / 32 + 0.2), all_reduce(self, settings),
		    0.001);
}

TEST_F(config, a_wrong_table_is_refused_with_its_line)
{
	static const char *const cases[][2] = {
		{ "a,b\n1,2\n", "must name the columns" },
		{ "elements\n\n1.5\n", "line 3: elements" },
		{ "elements,bits\n5000,17\n", "line 2: bits go" },
		{ "elements\n\"5000\n", "never closed" },
		{ "elements,bits\n5,000,4\n", "more columns" },
		{ "elements\n5000\n", "compresses no layer" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
		write_table(cases[i][0]);
		EXPECT_EQ(1, describe(self, "compression.layers=job.ini"));
		EXPECT_NE(NULL, strstr(messages(self), cases[i][1]));
	}
}

static const char *choice(FIXTURE_DATA(config) * self, const char *settings, uint64_t bytes)
{
	struct emu_op_time time =
		time_as(self, settings, (struct emu_op){ EMU_OP_ALL_REDUCE, .bytes = bytes },
			(struct emu_method){ .library = EMU_NCCL });
	static char text[32];

	snprintf(text, sizeof(text), "%s/%s", time.algorithm_name, time.protocol_name);
	return text;
}

TEST_F(config, rdma_has_nccls_choices_and_needs_gpudirect_for_some)
{
	EXPECT_STREQ("tree/ll", choice(self, RDMA, 1024));
	EXPECT_STREQ("tree/ll128", choice(self, RDMA, 4 << 20));
	EXPECT_STREQ("ring/simple", choice(self, RDMA, 1 << 30));
	EXPECT_STREQ("nvls/simple",
		     choice(self, RDMA "cluster.world=8 node.interconnect=nvls", 1 << 30));
	EXPECT_STREQ("tree/simple", choice(self, RDMA "link.gpudirect=off", 8 << 20));
	EXPECT_GT(all_reduce(self, RDMA "link.gpudirect=off"), 1.5 * all_reduce(self, RDMA));
}

TEST_F(config, the_slowest_of_n_exponential_delays_is_a_harmonic_number)
{
	const struct emu_op op = { EMU_OP_ALL_REDUCE, .ranks = 2 };
	int64_t first;

	ASSERT_EQ(0, describe(self, "stragglers.scale=1ms cluster.world=2"));
	EXPECT_NEAR(MS, emu_stragglers_mean_wait(&self->config, &op, (struct emu_placement){}),
		    0.04);
	ASSERT_EQ(0, describe(self, "stragglers.scale=1ms cluster.world=131072"));
	EXPECT_NEAR(MS * (log(131071) + 0.577),
		    emu_stragglers_mean_wait(&self->config, &op, (struct emu_placement){}), 0.01);
	first = emu_stragglers_draw(&self->config, 7);
	EXPECT_EQ(first, emu_stragglers_draw(&self->config, 7));
	self->config.stragglers.seed++;
	EXPECT_NE(first, emu_stragglers_draw(&self->config, 7));
	/* The mean of the greatest of 100 standard normal numbers is 2.508. */
	ASSERT_EQ(
		0,
		describe(self,
			 "stragglers.scale=1ms stragglers.distribution=normal cluster.world=101"));
	EXPECT_NEAR(2.508 * MS,
		    emu_stragglers_mean_wait(&self->config, &op, (struct emu_placement){}), 0.01);
}

TEST_F(config, a_slow_peer_falls_behind_in_compute_and_catches_up_in_waits_for_it)
{
	const struct emu_op op = { EMU_OP_ALL_REDUCE, .ranks = 2 };
	const uint32_t with[] = { 0, 5 }, without[] = { 0, 1 };
	struct emu_stragglers state = {};

	ASSERT_EQ(0, describe(self, "peer.5.slowdown=1.5"));
	EXPECT_EQ(0, emu_stragglers_arrive(&state, &self->config, &op, without, 100));
	emu_stragglers_waited(&state, 200, 900);
	EXPECT_EQ(1000 + 100, emu_stragglers_arrive(&state, &self->config, &op, with, 1000));
	EXPECT_EQ(1200 + 200, emu_stragglers_arrive(&state, &self->config, &op, with, 1200));
	emu_stragglers_waited(&state, 1200, 1500);
	EXPECT_EQ(1600 + 50, emu_stragglers_arrive(&state, &self->config, &op, with, 1600));
}

TEST(a_booking_waits_only_for_time_that_is_taken)
{
	struct emu_bookings bookings = {};

	EXPECT_EQ(0, emu_book(&bookings, 5000, 1000));
	EXPECT_EQ(0, emu_book(&bookings, 0, 3000));
	EXPECT_EQ(2000 + 1000, emu_book(&bookings, 1000, 2500));
	EXPECT_EQ(10, emu_book(&bookings, 2000, 10));
	EXPECT_EQ(510, emu_book(&bookings, 6000, 1000));
	for (int64_t start = 10000; start < 99000; start += 1000)
		EXPECT_EQ(0, emu_book(&bookings, start, 900));
	EXPECT_EQ(900, emu_book(&bookings, 98000, 900));
}

TEST_F(config, changes_come_in_the_order_of_their_times)
{
	ASSERT_EQ(
		0,
		describe(
			self,
			"at.2s.rate=2gbit at.1.5s.rate=1gbit at.2s.peer.3.delay=1ms at.2s.peer.1-9.delay=5ms"));
	ASSERT_EQ(0, emu_config_advance(&self->config, 1999 * (int64_t)MS));
	EXPECT_EQ(1000000000, self->config.rate_bits_per_s);
	ASSERT_EQ(0, emu_config_advance(&self->config, 2000 * (int64_t)MS));
	EXPECT_EQ(2000000000, self->config.rate_bits_per_s);
	EXPECT_EQ(MS, emu_config_peer_delay(&self->config, 3));
	EXPECT_EQ(5 * MS, emu_config_peer_delay(&self->config, 4));
}

TEST_HARNESS_MAIN
