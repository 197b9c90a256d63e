// SPDX-License-Identifier: MIT
#include "selftests/unit/record_fixture.h"

/* Leaves one steady step, from 100 to 200 ms. */
static const struct emu_split *split_of_step(FIXTURE_DATA(run) * self)
{
	for (int time = 0; time <= 200; time += 100)
		add_update(self, time, 0);
	return &analyse(self)->split;
}

TEST_F(run, no_communication_is_all_compute)
{
	EXPECT_MS(100, split_of_step(self)->compute);
}

TEST_F(run, operations_and_waits_that_overlap_count_once)
{
	add_op(self, (struct op_line){ .start = 120, .end = 160 });
	add_op(self, (struct op_line){ .start = 140, .end = 190 });
	add_wait(self, 175, 180);
	add_wait(self, 170, 191);
	EXPECT_MS(21, split_of_step(self)->exposed);
	EXPECT_MS(50, self->analysis.split.overlapped);
	EXPECT_MS(29, self->analysis.split.compute);
}

TEST_F(run, only_the_part_inside_the_step_counts)
{
	add_op(self, (struct op_line){ .start = 80, .end = 110 });
	add_wait(self, 90, 104);
	add_op(self, (struct op_line){ .start = 195, .end = 250 });
	EXPECT_MS(4, split_of_step(self)->exposed);
	EXPECT_MS(11, self->analysis.split.overlapped);
}

TEST_F(run, an_operation_that_never_ends_hides_no_compute)
{
	add_op(self, (struct op_line){ .kind = "recv", .start = 50 });
	EXPECT_MS(100, split_of_step(self)->compute);
}

TEST_F(run, the_parts_add_up_to_the_median_despite_a_checkpoint)
{
	const struct emu_split *split = &self->analysis.split;
	double time = 0;

	for (int i = 0; i < 12; i++) {
		double length = i == 7 ? 5000 : 100 + i * i % 7;

		add_wait(self, time, time + (i == 7 ? 4900 : length / 4));
		add_update(self, time += length, 0);
	}
	analyse(self);
	EXPECT_MS(self->analysis.length.median / MS,
		  split->compute + split->overlapped + split->exposed);
	EXPECT_MS(self->analysis.length.median / MS / 4, split->exposed);
}

TEST_HARNESS_MAIN
