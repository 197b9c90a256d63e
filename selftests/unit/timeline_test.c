// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/core/timeline.h"

#define EVENTS 1000

static struct emu_event events[EVENTS];
static struct emu_event *fired[EVENTS];
static int nr_fired;

static void note(struct emu_event *event)
{
	fired[nr_fired++] = event;
}

TEST(events_fire_by_time_and_then_in_the_order_added)
{
	struct emu_timeline timeline = {};

	for (int i = 0; i < EVENTS; i++) {
		events[i].fire = note;
		(i % 3 ? emu_timeline_alarm : emu_timeline_quiet)(&timeline, &events[i],
								  i * 7919 % 101);
	}
	emu_timeline_run(&timeline, 100);
	ASSERT_EQ(EVENTS, nr_fired);
	for (int i = 1; i < EVENTS; i++)
		ASSERT_TRUE(fired[i - 1]->time < fired[i]->time ||
			    (fired[i - 1]->time == fired[i]->time && fired[i - 1] < fired[i]));
}

TEST(events_can_be_moved_and_cancelled_from_within_the_heap)
{
	struct emu_timeline timeline = {};

	for (int i = 0; i < EVENTS; i++) {
		events[i].fire = note;
		emu_timeline_alarm(&timeline, &events[i], i * 7919 % EVENTS);
	}
	emu_timeline_run(&timeline, 0);
	for (int i = 1; i < EVENTS; i++) {
		if (i % 2)
			emu_event_cancel(&events[i]);
		else
			emu_timeline_alarm(&timeline, &events[i], 5000 + i);
	}
	EXPECT_EQ(5002, emu_timeline_next_alarm(&timeline));
	emu_timeline_run(&timeline, 9000);
	ASSERT_EQ(EVENTS / 2, nr_fired);
	for (size_t i = 0; i < EVENTS / 2; i++)
		ASSERT_EQ(&events[2 * i], fired[i]);
}

TEST(a_quiet_event_wakes_nobody)
{
	struct emu_timeline timeline = {};

	emu_timeline_quiet(&timeline, &events[0], 5);
	EXPECT_EQ(EMU_NEVER, emu_timeline_next_alarm(&timeline));
}

TEST_HARNESS_MAIN
