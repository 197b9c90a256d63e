// SPDX-License-Identifier: MIT
/* The limits of docs/limits.md on an operation's frames: each is reached, and then passed by one.
 */
#include "kselftest_harness.h"

#include "libemu/core/schedule.h"

#define FRAMES 16777216
#define RUNS 1048576

TEST(frames_are_limited_each_way)
{
	struct emu_input inputs[] = { { .count = FRAMES - 1 }, { .count = 1 } };
	struct emu_step steps[] = { { .count = FRAMES - 1 }, { .count = 1 } };
	const struct emu_schedule schedule = { 1, 2, 2, inputs, .steps = steps };

	EXPECT_EQ(NULL, emu_schedule_fault(&schedule));
	inputs[1].count++;
	EXPECT_STREQ("too many frames", emu_schedule_fault(&schedule) ?: "");
	inputs[1].count--;
	steps[1].count++;
	EXPECT_STREQ("too many frames", emu_schedule_fault(&schedule) ?: "");
}

TEST(runs_of_alike_frames_are_limited)
{
	struct emu_schedule schedule = { 1, .nr_steps = RUNS };

	schedule.steps = calloc(RUNS + 1, sizeof(*schedule.steps));
	ASSERT_NE(NULL, schedule.steps);
	for (int i = 0; i <= RUNS; i++)
		schedule.steps[i].count = 1;
	EXPECT_EQ(NULL, emu_schedule_fault(&schedule));
	schedule.nr_steps++;
	EXPECT_STREQ("too many peers, inputs or steps", emu_schedule_fault(&schedule) ?: "");
	free(schedule.steps);
}

TEST_HARNESS_MAIN
