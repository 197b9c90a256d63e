// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/core/window.h"

#define MS ((int64_t)1000000)
#define TRIP (20 * MS)
#define TIMEOUT (220 * MS)

static const struct emu_window_model model = { TRIP, 10, 160, 160 };

TEST(it_doubles_until_the_link_is_full)
{
	struct emu_window window = {};

	EXPECT_EQ(0, emu_window_admit(&window, &model, 10, 0));
	EXPECT_EQ(TRIP, emu_window_admit(&window, &model, 1, 0));
	EXPECT_EQ(3 * TRIP, emu_window_admit(&window, &model, 19 + 40 + 80, TRIP));
	EXPECT_EQ(4 * TRIP, emu_window_admit(&window, &model, 100000, 3 * TRIP));
}

TEST(each_idle_time_out_halves_it)
{
	static const int64_t idle[] = { TIMEOUT, TIMEOUT + 1, 2 * TIMEOUT + 1, 100 * TIMEOUT };
	static const int64_t trips[] = { 0, 1, 2, 4 };

	for (size_t i = 0; i < sizeof(idle) / sizeof(idle[0]); i++) {
		struct emu_window window = {};
		int64_t time = emu_window_admit(&window, &model, 1000, 0) + idle[i];

		EXPECT_EQ(time + trips[i] * TRIP, emu_window_admit(&window, &model, 1000, time));
	}
}

TEST(a_buffer_that_is_too_small_costs_a_round_trip_for_each_filling)
{
	const struct emu_window_model small = { TRIP, 50, 160, 50 };
	struct emu_window window = {};

	EXPECT_EQ(19 * TRIP, emu_window_admit(&window, &small, 1000, 0));
}

TEST(a_tiny_window_admits_a_huge_packet_without_going_through_each_round)
{
	struct emu_window_model tiny = {
		.round_trip = 2, .first = 3, .most = 3, .full = INT64_MAX
	};
	struct emu_window near = {}, far = {};
	int64_t rounds = (int64_t)1 << 45;

	EXPECT_EQ(2 * rounds, emu_window_admit(&near, &tiny, 3 * rounds + 3, 0));
	tiny.round_trip = (int64_t)1 << 51;
	EXPECT_EQ(2 * tiny.round_trip, emu_window_admit(&far, &tiny, rounds, 0));
}

TEST_HARNESS_MAIN
