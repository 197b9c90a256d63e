// SPDX-License-Identifier: MIT
/* A plan stands for all the other ranks, so it is held against a simulation of them all. */
#include "kselftest_harness.h"

#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/pace.h"
#include "libemu/gloo/rehearse.h"
#include "libemu/gloo/simulate.h"

#define MS ((int64_t)1000000)
#define MIB ((uint64_t)1 << 20)

static const struct emu_link_settings gigabit = { 1000000000, MS / 5, 0, 1448, 90, 0, false };

static struct emu_situation situation_of(struct emu_op op)
{
	static struct emu_link_model link;

	emu_link_model_init(&link, &gigabit);
	return (struct emu_situation){
		.op = op, .link = &link, .host_ns = 20000, .send_buffer = 1 << 30
	};
}

/* These return when the real rank is done, or a negative errno. */
static int64_t planned(const struct emu_situation *situation)
{
	struct emu_rehearsal rehearsal;
	struct emu_plan plan;
	int err = emu_gloo_plan(situation, &plan);

	if (err)
		return err;
	err = emu_gloo_rehearse(situation, &plan.schedule, &rehearsal);
	emu_plan_free(&plan);
	return err ? err : rehearsal.end_ns;
}

static int64_t simulated(const struct emu_situation *situation)
{
	struct emu_outcome outcome = {};
	int err = emu_gloo_simulate(situation, NULL, &outcome);
	int64_t end = outcome.end_ns;

	emu_outcome_free(&outcome);
	return err ? err : end;
}

/* When the last of all ranks is, which sets the pace of a loop. */
static int64_t simulated_last(const struct emu_situation *situation)
{
	struct emu_outcome outcome = {};
	int64_t lag = 0;

	if (emu_gloo_simulate(situation, NULL, &outcome))
		return -1;
	for (uint32_t rank = 0; outcome.lags && rank < situation->op.ranks; rank++)
		lag = emu_max(lag, outcome.lags[rank]);
	lag += outcome.end_ns;
	emu_outcome_free(&outcome);
	return lag;
}

TEST(every_plan_fits_its_operation)
{
	static const uint64_t sizes[] = { 0, 4, 12, 40, 4000, 1000000 };

	for (uint32_t kind = 0; kind < EMU_GLOO_OP_KINDS; kind++)
		for (uint32_t ranks = 2; ranks <= 9; ranks++)
			for (uint32_t rank = 0; rank < ranks; rank++)
				for (size_t i = 0; i < sizeof(sizes) / sizeof(sizes[0]); i++) {
					uint32_t root =
						kind >= EMU_OP_SEND ? (rank + 1) % ranks : 1;
					struct emu_situation situation =
						situation_of((struct emu_op){ kind, ranks, rank,
									      root, sizes[i], 4 });

					ASSERT_GE(planned(&situation), 0)
					TH_LOG("%s, rank %u of %u", emu_op_name(kind), rank, ranks);
				}
}

TEST(large_operations_take_what_they_do_with_all_ranks_simulated)
{
	static const uint32_t kinds[] = { EMU_OP_ALL_REDUCE, EMU_OP_ALL_GATHER, EMU_OP_BROADCAST,
					  EMU_OP_GATHER, EMU_OP_BARRIER };

	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
		for (uint32_t ranks = 3; ranks <= 24; ranks *= 2) {
			uint32_t rank = kinds[i] == EMU_OP_GATHER ? 0 : ranks - 1;
			struct emu_situation situation = situation_of(
				(struct emu_op){ kinds[i], ranks, rank, 0, 12 * MIB, 4 });
			int64_t expected = simulated(&situation);

			EXPECT_LT(llabs(planned(&situation) - expected), expected / 100)
			TH_LOG("%s on %u ranks", emu_op_name(kinds[i]), ranks);
		}
}

/* The modelled link stands in for the NIC. */
TEST(peers_that_answer_in_turn_take_as_long_as_mirrors)
{
	static const uint32_t kinds[] = { EMU_OP_ALL_REDUCE, EMU_OP_ALL_GATHER, EMU_OP_ALL_TO_ALL,
					  EMU_OP_BARRIER };

	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
		for (uint64_t bytes = MIB / 16; bytes <= 16 * MIB; bytes *= 16) {
			struct emu_situation situation =
				situation_of((struct emu_op){ kinds[i], 8, 3, 0, bytes, 4 });
			int64_t mirrored = planned(&situation);

			situation.packets = true;
			EXPECT_LT(llabs(planned(&situation) - mirrored), mirrored / 100)
			TH_LOG("%s of %lu bytes", emu_op_name(kinds[i]), bytes);
		}
}

TEST(one_worse_link_slows_an_operation_as_in_a_simulation_of_all_ranks)
{
	static const uint32_t kinds[] = { EMU_OP_ALL_REDUCE, EMU_OP_ALL_GATHER, EMU_OP_BROADCAST };
	static const struct emu_path worse[] = { { 100000000, MS / 5, 0, 0 },
						 { 1000000000, 50 * MS, 0, 0 } };
	struct emu_path paths[8];

	for (size_t i = 0; i < sizeof(kinds) / sizeof(kinds[0]); i++)
		for (size_t k = 0; k < sizeof(worse) / sizeof(worse[0]); k++) {
			struct emu_situation situation =
				situation_of((struct emu_op){ kinds[i], 8, 7, 0, 64 * MIB, 4 });
			int64_t expected;

			for (int rank = 0; rank < 8; rank++)
				paths[rank] = rank == 3 ?
						      worse[k] :
						      (struct emu_path){ 1000000000, MS / 5, 0, 0 };
			situation.paths = paths;
			expected = simulated_last(&situation);
			EXPECT_LT(llabs(planned(&situation) - expected), expected / 10)
			TH_LOG("%s, path %zu", emu_op_name(kinds[i]), k);
		}
}

TEST(a_rings_schedule_does_not_grow_with_the_ranks)
{
	struct emu_situation situation =
		situation_of((struct emu_op){ EMU_OP_ALL_REDUCE, 16384, 5, 0, 256 * MIB, 4 });
	struct emu_plan plan;

	ASSERT_EQ(0, emu_gloo_plan(&situation, &plan));
	EXPECT_LT(plan.schedule.nr_steps, 10);
	emu_plan_free(&plan);
}

TEST(a_late_parent_delays_a_broadcast_and_a_late_stranger_does_not)
{
	struct emu_situation situation =
		situation_of((struct emu_op){ EMU_OP_BROADCAST, 4, 1, 0, 4, 1 });
	int64_t lags[4] = { [2] = 50 * MS }, prompt = planned(&situation);

	situation.lags = lags;
	EXPECT_EQ(prompt, planned(&situation));
	lags[0] = 200 * MS;
	EXPECT_GT(planned(&situation), 200 * MS);
}

/* The root of a broadcast returns first, and its peers come to the next operation later. */
TEST(peers_keep_their_lag_until_the_real_rank_has_waited_for_them)
{
	static const uint32_t members[] = { 0, 1, 2, 3 };
	const struct emu_config config = { .world = 4 };
	struct emu_call call = { .op = { EMU_OP_BROADCAST, 4, 0, 0, MIB, 1 }, .members = members };
	struct emu_situation situation = situation_of(call.op);
	struct emu_pace *pace = emu_pace_create(&config);
	struct emu_plan plan;

	ASSERT_EQ(0, emu_gloo_plan(&situation, &plan));
	ASSERT_EQ(0, emu_pace_end(pace, &call, &plan, plan.outcome.end_ns));
	emu_plan_free(&plan);

	call.op.kind = EMU_OP_ALL_GATHER;
	call.issue = call.start = 1000 * MS;
	emu_pace_start(pace, &call, &situation);
	EXPECT_GT(call.lag, 16 * MS);
	emu_pace_waited(pace, call.origin);
	call.issue = call.start = 2000 * MS;
	emu_pace_start(pace, &call, &situation);
	EXPECT_EQ(0, call.lag);
	emu_pace_destroy(pace);
}

TEST_HARNESS_MAIN
