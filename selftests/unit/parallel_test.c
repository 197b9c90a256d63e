// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/parallel.h"

TEST(a_rank_has_a_group_along_each_axis)
{
	const struct emu_config config = { .world = 24, .tp = 2, .pp = 3 };
	/* Rank 13 is in the second stage, its third replica, and the second of its pair. */
	const uint32_t expected[EMU_AXES][5] = { { 2, 1, 12, 1, 6 },
						 { 4, 2, 9, 2, 3 },
						 { 3, 8, 5, 1, 5 } };
	struct emu_axis axes[EMU_AXES];

	ASSERT_EQ(EMU_AXES, emu_parallel_axes(&config, 13, axes));
	for (int i = 0; i < EMU_AXES; i++) {
		const uint32_t found[] = { axes[i].size, axes[i].stride, axes[i].first,
					   axes[i].place, axes[i].number };

		EXPECT_EQ(0, memcmp(expected[i], found, sizeof(found)));
	}
}

TEST(an_axis_of_one_rank_is_left_out)
{
	const struct emu_config config = { .world = 8, .tp = 1, .pp = 8 };
	struct emu_axis axes[EMU_AXES];

	ASSERT_EQ(1, emu_parallel_axes(&config, 3, axes));
	EXPECT_STREQ("pipeline", axes[0].name);
}

TEST_HARNESS_MAIN
