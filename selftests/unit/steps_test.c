// SPDX-License-Identifier: MIT
#include "selftests/unit/record_fixture.h"

/* The first update is at 1 s. The list ends with 0. */
static void add_intervals(FIXTURE_DATA(run) * self, const double *lengths)
{
	double time = 1000;

	add_update(self, time, 0);
	while (*lengths)
		add_update(self, time += *lengths++, 0);
}

TEST_F(run, none_in_an_empty_run)
{
	const struct emu_steps *steps = &analyse(self)->steps;

	EXPECT_EQ(EMU_STEPS_NONE, steps->method);
	EXPECT_EQ(0, emu_steps_steady(steps));
}

TEST_F(run, the_first_interval_is_warm_up_even_if_short)
{
	add_intervals(self, (double[]){ 1, 0 });
	EXPECT_EQ(0, emu_steps_steady(&analyse(self)->steps));
	EXPECT_EQ(2, self->analysis.steps.seen);
}

TEST_F(run, only_leading_slow_steps_are_warm_up)
{
	add_intervals(self, (double[]){ 100, 900, 126, 125, 100, 100, 700, 100, 100, 100, 100, 0 });
	EXPECT_EQ(3, analyse(self)->steps.first_steady);
	EXPECT_MS(100, self->analysis.length.median);
	EXPECT_MS(700, self->analysis.length.max);
}

TEST_F(run, statistics)
{
	const struct emu_stats *length = &self->analysis.length;

	add_intervals(self, (double[]){ 500, 10, 40, 20, 60, 30, 50, 0 });
	analyse(self);
	EXPECT_MS(35, length->median);
	EXPECT_MS(35, length->mean);
	EXPECT_MS(10, length->min);
	EXPECT_MS(15, length->p10);
	EXPECT_MS(55, length->p90);
	EXPECT_MS(sqrt(350), length->stdev);
	EXPECT_EQ(0.5, self->analysis.cores);
}

TEST_F(run, the_busiest_optimiser_counts)
{
	for (int i = 0; i < 20; i++) {
		if (i % 5 == 0)
			add_update(self, 100 * i + 1, 3);
		add_update(self, 100 * i + 30, 8);
	}
	EXPECT_MS(100, analyse(self)->length.median);
	EXPECT_EQ(20, self->analysis.steps.seen);
	EXPECT_EQ(2, self->analysis.steps.nr_optimizers);
}

TEST_F(run, updates_outrank_the_pattern_of_micro_batches)
{
	for (int i = 1; i <= 40; i++) {
		add_op(self, (struct op_line){ .start = 25 * i - 5, .end = 25 * i, .sent = 7 });
		if (i % 4 == 0)
			add_update(self, 25 * i, 0);
	}
	EXPECT_EQ(EMU_STEPS_OPTIMIZER, analyse(self)->steps.method);
	EXPECT_MS(100, self->analysis.length.median);
	EXPECT_EQ(4 * 7, self->analysis.step_sent);
	EXPECT_EQ(40 * 7, self->analysis.sent);
}

TEST_F(run, without_updates_the_pattern_counts)
{
	add_op(self, (struct op_line){ .kind = "broadcast", .ms = 3, .start = 1, .end = 4 });
	for (int time = 100; time <= 1000; time += 100) {
		add_op(self, (struct op_line){ .ms = 1, .start = time, .end = time + 30 });
		add_op(self, (struct op_line){ .ms = 2,
					       .start = time + 5,
					       .end = time < 1000 ? time + 10 : 0 });
	}
	EXPECT_EQ(EMU_STEPS_PATTERN, analyse(self)->steps.method);
	EXPECT_EQ(2, self->analysis.steps.pattern_length);
	ASSERT_EQ(9, self->analysis.steps.seen); /* the last never finished */
	EXPECT_MS(130, self->analysis.steps.step[0].span.start);
	EXPECT_MS(100, self->analysis.length.min);
	EXPECT_MS(100, self->analysis.length.max);
}

TEST_HARNESS_MAIN
