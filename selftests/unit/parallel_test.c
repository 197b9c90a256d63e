// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/parallel.h"

TEST(a_rank_has_a_group_along_each_axis)
{
	const struct emu_config config = { .world = 24, .tp = 2, .pp = 3 };
	/* Rank 13 is in the second stage, its third replica, and the second of its pair. */
	const uint32_t expected[3][5] = { { 2, 1, 12, 1, 6 },
					  { 4, 2, 9, 2, 3 },
					  { 3, 8, 5, 1, 5 } };
	struct emu_axis axes[EMU_AXES];

	ASSERT_EQ(3, emu_parallel_axes(&config, 13, axes));
	for (int i = 0; i < 3; i++) {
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

TEST(every_order_reads_back)
{
	char text[EMU_UNIT_MAX], why[EMU_WHY_MAX];
	int64_t read;

	for (int64_t order = 0; order < EMU_ORDERS; order++) {
		ASSERT_EQ(0, emu_parse_order(emu_format_order(order, text), &read, why));
		EXPECT_EQ(order, read);
	}
	ASSERT_EQ(0, emu_parse_order("TP-pp", &read, why));
	EXPECT_STREQ("tp-pp-cp-ep-dp", emu_format_order(read, text));
	EXPECT_EQ(-1, emu_parse_order("tp-tp", &read, why));
	EXPECT_EQ(-1, emu_parse_order("tp-", &read, why));
}

TEST(the_order_decides_the_strides)
{
	struct emu_config config = { .world = 48, .tp = 2, .cp = 2, .pp = 3 };
	char why[EMU_WHY_MAX];

	ASSERT_EQ(0, emu_parse_order("tp-pp-dp", &config.order, why));
	EXPECT_EQ(2, emu_parallel_axis(&config, 0, EMU_AXIS_PIPELINE).stride);
	EXPECT_EQ(24, emu_parallel_axis(&config, 0, EMU_AXIS_CONTEXT).stride);
}

#define ADMITS(...)                                                 \
	(!emu_parallel_admits(&config, (uint32_t[]){ __VA_ARGS__ }, \
			      sizeof((uint32_t[]){ __VA_ARGS__ }) / sizeof(uint32_t), why))

TEST(a_group_must_fit_the_layout)
{
	const struct emu_config config = { .world = 48, .tp = 4, .pp = 3 };
	char why[EMU_WHY_MAX];

	EXPECT_TRUE(ADMITS(4, 5, 6, 7));
	EXPECT_TRUE(ADMITS(1, 5));
	EXPECT_TRUE(ADMITS(2, 34));
	EXPECT_TRUE(ADMITS(0, 4, 16, 20));
	EXPECT_FALSE(ADMITS(0, 1));
	EXPECT_NE(NULL, strstr(why, "parallel.tp"));
	EXPECT_FALSE(ADMITS(0, 24));
	EXPECT_NE(NULL, strstr(why, "parallel.pp"));
}

TEST_HARNESS_MAIN
