// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include <math.h>

#include "libemu/array.h"
#include "libemu/collective.h"
#include "libemu/predict/choose.h"
#include "libemu/predict/layout.h"

#define EXPECT_NEAR(expected, seen, part)                       \
	do {                                                    \
		double wanted = (expected), found = (seen);     \
		EXPECT_TRUE(fabs(found / wanted - 1) <= (part)) \
		TH_LOG("%g, not %g", found, wanted);            \
	} while (0)

FIXTURE(job)
{
	struct emu_config cluster;
	struct emu_job job;
	struct emu_strategy wishes;
	struct emu_predictor *predictor;
	double activities[EMU_ACTIVITIES]; /* of the first stage */
	double estimate;
};

/* GPT-3 without a vocabulary, so that all stages are alike, on links that take next to no time. */
FIXTURE_SETUP(job)
{
	struct emu_job *job = &self->job;
	char why[EMU_WHY_MAX];

	emu_config_init(&self->cluster);
	self->cluster.world = 64;
	self->cluster.rate_bits_per_s = INT64_C(100000000000000);
	self->cluster.latency_ns = 0;
	self->cluster.transport = EMU_TRANSPORT_RDMA;
	*job = (struct emu_job){ .cluster = &self->cluster };
	emu_keys_init(&emu_model_keys, &job->model);
	emu_keys_init(&emu_gpu_keys, &job->gpu);
	emu_keys_init(&emu_stack_keys, &job->stack);
	emu_keys_init(&emu_strategy_keys, &self->wishes);
	job->gpu.tflops = 312;
	job->gpu.memory_rate = 2e12;
	job->gpu.memory = job->gpu.host_memory = 1e15;
	job->stack.batch_host = job->stack.boundary = job->stack.lingering = job->stack.jitter = 0;
	job->model.layers = job->model.heads = 96;
	job->model.hidden = 12288;
	job->model.seq_len = 2048;
	job->model.vocab = 0;
	ASSERT_EQ(0, emu_model_complete(&job->model, why));
	self->wishes.global_batch = 64;
	self->wishes.micro_batch = 1;
}

FIXTURE_TEARDOWN(job)
{
	emu_predictor_destroy(self->predictor);
	emu_config_free(&self->cluster);
}

/* Lays words like "tp=8 pp=4" over the wishes. Returns the step. */
static double predict(FIXTURE_DATA(job) * self, const char *words)
{
	char why[EMU_WHY_MAX], key[32], value[32];
	struct emu_strategy wishes = self->wishes;
	struct emu_layout layout;

	for (int length; sscanf(words, " %31[^=]=%31s%n", key, value, &length) == 2;
	     words += length)
		if (emu_keys_set(&emu_strategy_keys, &wishes, key, value, why))
			abort();
	emu_predictor_destroy(self->predictor);
	self->predictor = emu_predictor_create(&self->job);
	if (!self->predictor || emu_choose_strategy(self->predictor, &self->job, &wishes, why))
		abort();
	self->estimate = emu_predictor_estimate(self->predictor);
	if (emu_lay_out(self->predictor, &layout))
		abort();
	emu_activities_of(self->predictor, 0, layout.step, self->activities);
	emu_layout_free(&layout);
	return layout.step;
}

static double memory(FIXTURE_DATA(job) * self, const char *words, enum emu_memory_kind kind)
{
	predict(self, words);
	return self->predictor->fullest->memory.kinds[kind];
}

TEST(factors_come_in_order)
{
	for (int64_t number = 1; number < 400; number++) {
		int64_t last = 0;

		for (int64_t factor = 1; factor <= number; factor++) {
			if (number % factor)
				continue;
			ASSERT_EQ(factor, emu_next_factor(number, last));
			last = factor;
		}
		ASSERT_EQ(0, emu_next_factor(number, last));
	}
}

/* Narayanan et al., 2021, section 2.2. */
TEST_F(job, the_bubble_is_the_textbooks)
{
	const struct {
		const char *words;
		double bubble;
	} cases[] = {
		{ "pp=8 schedule=1f1b", 7.0 / 64 },
		{ "pp=8 schedule=gpipe", 7.0 / 64 },
		{ "pp=8 chunks=3", 7.0 / 64 / 3 },
		{ "pp=8 global_batch=65536", 7.0 / 65536 },
	};

	self->cluster.world = 8;
	for (size_t i = 0; i < EMU_LENGTH(cases); i++) {
		predict(self, cases[i].words);
		EXPECT_NEAR(cases[i].bubble,
			    self->activities[EMU_ACTIVITY_IDLE] /
				    self->activities[EMU_ACTIVITY_COMPUTE],
			    0.02);
	}
}

/* Korthikanti et al., 2022, table 2, in bytes for each of s * b * h and each layer. */
TEST_F(job, activations_are_korthikantis)
{
	const double scores = 5.0 * 96 * 2048 / 12288, all = 2048.0 * 12288 * 96;
	const struct {
		const char *words;
		double bytes;
	} cases[] = {
		{ "tp=1 recompute=none", 34 + scores },
		{ "tp=8 recompute=none sequence_parallel=off", 10 + (24 + scores) / 8 },
		{ "tp=8 recompute=none", (34 + scores) / 8 },
		{ "tp=8 recompute=selective", 34.0 / 8 },
		{ "tp=8 recompute=full sequence_parallel=off", 2 },
		{ "tp=8 pp=8 recompute=selective", 34.0 / 8 },
		{ "tp=8 pp=8 chunks=3 recompute=selective", 34.0 / 8 * (1 + 7.0 / 24) },
		{ "tp=8 pp=8 schedule=gpipe recompute=selective", 34.0 / 8 * 64 / 8 },
	};

	self->job.stack.flash = false;
	for (size_t i = 0; i < EMU_LENGTH(cases); i++)
		EXPECT_NEAR(cases[i].bytes * all,
			    memory(self, cases[i].words, EMU_MEMORY_ACTIVATIONS), 1e-9);
}

TEST_F(job, each_stage_of_zero_shards_one_more_kind)
{
	const double parameters = 12.0 * 96 * 12288 * 12288, bytes[] = { 2, 4, 12 };

	for (int zero = 0; zero <= 3; zero++) {
		char words[16];

		snprintf(words, sizeof(words), "zero=%d", zero);
		for (int kind = EMU_MEMORY_WEIGHTS; kind <= EMU_MEMORY_OPTIMIZER; kind++)
			EXPECT_NEAR(bytes[kind] * parameters / (kind >= 3 - zero ? 64 : 1),
				    memory(self, words, kind), 1e-9);
	}
	EXPECT_NEAR(12 * parameters / 8, memory(self, "zero=3 shards=8", EMU_MEMORY_OPTIMIZER),
		    1e-9);
}

TEST_F(job, every_dealing_gives_out_each_layer_once)
{
	self->job.model.layers = 126;
	self->job.model.vocab = 128256;
	for (int dealing = EMU_DEALING_UNEVEN; dealing <= EMU_DEALING_BALANCED; dealing++) {
		const struct emu_deal *deal;
		double parts[EMU_PARTS] = {};

		self->job.stack.dealing = dealing;
		predict(self, "pp=16 chunks=2");
		deal = &self->predictor->deal;
		for (uint32_t stage = 0; stage < 16; stage++)
			for (int part = 0; part < EMU_PARTS; part++)
				parts[part] += deal->hands[deal->hand_of[stage]].parts[part];
		EXPECT_EQ(1, parts[EMU_PART_EMBEDDING]);
		EXPECT_EQ(126, parts[EMU_PART_UPPER]);
		EXPECT_EQ(1, parts[EMU_PART_HEAD]);
		/* Llama 3 took a layer from each end. */
		EXPECT_EQ(dealing == EMU_DEALING_PADDED || dealing == EMU_DEALING_EITHER,
			  deal->hands[0].parts[EMU_PART_UPPER] == 7);
	}
}

TEST_F(job, collectives_take_what_emulation_gives_them)
{
	const struct emu_traffic traffic = { EMU_OP_ALL_REDUCE, { 64, 1 }, 4 };
	const uint64_t sizes[] = { 1 << 20, 24 << 20, 384 << 20 };

	self->cluster.rate_bits_per_s = 25000000000;
	self->cluster.latency_ns = 12000;
	for (int i = 0; i < 3; i++) {
		const struct emu_method method = { .library = i ? EMU_NCCL : EMU_GLOO };
		struct emu_network network;

		self->cluster.transport = i == 2 ? EMU_TRANSPORT_RDMA : EMU_TRANSPORT_TCP;
		emu_network_init(&network, &self->cluster, method.library);
		for (size_t k = 0; k < EMU_LENGTH(sizes); k++) {
			const struct emu_op op = { traffic.kind, 64, 1, .bytes = sizes[k],
						   .width = 4 };
			struct emu_op_time time;
			enum emu_way way;

			ASSERT_EQ(0, emu_collective_time(&self->cluster, &op, &method, &time));
			EXPECT_NEAR(time.all_ns / 1e9,
				    emu_network_time(&network, traffic, sizes[k], &way),
				    k ? 0.03 : 1e-9);
		}
		emu_network_free(&network);
	}
}

/* A search passes over what the closed form puts more than 2% behind. */
TEST_F(job, the_closed_form_follows_the_timeline)
{
	const char *const schedules[] = { "schedule=1f1b", "schedule=gpipe", "chunks=3",
					  "chunks=3 zero=3", "zero=1" };

	self->job.model.vocab = 51200;
	self->cluster.ranks_per_node = 8;
	self->cluster.nics = EMU_AUTO;
	self->cluster.rate_bits_per_s = 200000000000;
	for (size_t i = 0; i < EMU_LENGTH(schedules) * 6; i++) {
		char words[128];
		double step;

		snprintf(words, sizeof(words), "tp=2 pp=%d global_batch=%d %s", 2 << 2 * (i % 3),
			 i % 2 ? 32 : 1024, schedules[i / 6]);
		step = predict(self, words);
		EXPECT_TRUE(step > 0.98 * self->estimate && step < 1.05 * self->estimate)
		TH_LOG("%s: %g, and the closed form has %g", words, step, self->estimate);
	}
}

TEST_F(job, pipelined_updates_take_the_longer_of_compute_and_exchange)
{
	self->job.stack.contention = 0;
	self->wishes.overlap = false;
	for (int64_t gigabits = 50; gigabits <= 5000; gigabits *= 100) {
		double plain, exchange;

		self->cluster.rate_bits_per_s = gigabits * 1000000000;
		plain = predict(self, "");
		exchange = self->activities[EMU_ACTIVITY_DATA];
		EXPECT_EQ(gigabits == 50, exchange > plain / 2);
		EXPECT_NEAR(fmax(plain - exchange, exchange), predict(self, "pipelined_updates=on"),
			    1e-6);
	}
}

TEST_F(job, grouping_divides_what_is_swapped)
{
	double alone;

	self->cluster.world = 1;
	self->wishes.overlap = false;
	predict(self, "swap=1");
	alone = self->activities[EMU_ACTIVITY_SWAP];
	EXPECT_NEAR(64 * (2 + 6) * 12.0 * 96 * 12288 * 12288 / self->job.gpu.host_rate, alone,
		    1e-9);
	EXPECT_NEAR(18 * 12.0 * 96 * 12288 * 12288, self->predictor->fullest->memory.host, 1e-9);
	EXPECT_NEAR(2 * 2 * 12.0 * 12288 * 12288, memory(self, "swap=8", EMU_MEMORY_WEIGHTS), 1e-9);
	EXPECT_NEAR(alone / 8, self->activities[EMU_ACTIVITY_SWAP], 1e-9);
}

TEST_HARNESS_MAIN
