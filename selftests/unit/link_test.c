// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/core/link.h"

#define MS ((int64_t)1000000)
#define MEGABYTE 1000000
#define EXPECT_WITHIN_1_PERCENT(expected, seen) \
	EXPECT_LE(llabs((seen) - (expected)), (expected) / 100)

struct parcel {
	struct emu_message message;
	struct emu_flow flow;
	int64_t arrival;
};

FIXTURE(net)
{
	struct emu_timeline timeline;
	struct emu_link_model model;
	struct emu_link links[3];
	struct parcel parcels[2];
};

/* A megabyte takes 80 ms. */
static const struct emu_link_settings plain = {
	.rate_bits_per_s = 100000000, .mss = 1448, 0, false
};

FIXTURE_SETUP(net)
{
	ASSERT_EQ(0, emu_link_model_init(&self->model, &plain));
	for (int i = 0; i < 3; i++)
		emu_link_init(&self->links[i]);
}

FIXTURE_TEARDOWN(net)
{
	emu_timeline_run(&self->timeline, EMU_NEVER);
	EXPECT_EQ(0, emu_flow_backlog(&self->parcels[0].flow));
}

static void arrived(struct emu_message *message, int64_t time)
{
	emu_container_of(message, struct parcel, message)->arrival = time;
}

static void ignore(struct emu_message *message, int64_t time)
{
	(void)message, (void)time;
}

static void post(FIXTURE_DATA(net) * self, int index, int from, int to, int64_t bytes, int64_t time)
{
	struct parcel *parcel = &self->parcels[index];

	emu_timeline_run(&self->timeline, time);
	emu_flow_init(&parcel->flow, &self->timeline, &self->model, &self->links[from],
		      &self->links[to]);
	parcel->message.arrived = arrived;
	emu_flow_send(&parcel->flow, &parcel->message, bytes, time);
}

static int64_t arrival(FIXTURE_DATA(net) * self, int index)
{
	emu_timeline_run(&self->timeline, EMU_NEVER);
	return self->parcels[index].arrival;
}

TEST_F(net, a_message_takes_its_bytes_once_and_the_latency)
{
	self->model.settings.latency_ns = 7 * MS;
	post(self, 0, 0, 1, MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(87 * MS, arrival(self, 0));
}

TEST_F(net, a_frame_that_is_dated_back_is_not_held_up_by_a_short_one)
{
	for (int i = 0; i < 2; i++) {
		struct parcel *parcel = &self->parcels[i];

		emu_flow_init(&parcel->flow, &self->timeline, &self->model, NULL, &self->links[0]);
		parcel->message.arrived = arrived;
		emu_flow_send(&parcel->flow, &parcel->message, i ? MEGABYTE : 4, i ? 0 : 30 * MS);
	}
	EXPECT_WITHIN_1_PERCENT(80 * MS, arrival(self, 1));
}

TEST_F(net, a_frame_that_is_dated_back_waits_for_many_short_ones)
{
	struct emu_message *shorts = calloc(1000, sizeof(*shorts));
	struct parcel *parcel = &self->parcels[0];

	emu_flow_init(&parcel->flow, &self->timeline, &self->model, NULL, &self->links[0]);
	for (int i = 0; i < 1000; i++) {
		shorts[i].arrived = ignore;
		emu_flow_send(&parcel->flow, &shorts[i], MEGABYTE / 1000, 1);
	}
	parcel->message.arrived = arrived;
	emu_flow_send(&parcel->flow, &parcel->message, MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(160 * MS, arrival(self, 0));
	free(shorts);
}

TEST_F(net, framing_is_charged_for_each_frame)
{
	self->model.settings.overhead = 90;
	EXPECT_EQ(1538 * 80, emu_link_time(&self->model, 1448));
	EXPECT_EQ((1538 + 91) * 80, emu_link_time(&self->model, 1449));
	post(self, 0, 0, 1, MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(80 * MS * 1538 / 1448, arrival(self, 0));
}

TEST_F(net, a_full_bucket_lets_its_depth_through_at_once)
{
	struct emu_link_settings shaped = plain;

	shaped.burst_bytes = MEGABYTE / 4;
	ASSERT_EQ(0, emu_link_model_init(&self->model, &shaped));
	post(self, 0, 0, 1, MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(60 * MS, arrival(self, 0));
}

TEST_F(net, flows_from_one_node_share_its_link_evenly)
{
	post(self, 0, 0, 1, MEGABYTE, 0);
	post(self, 1, 0, 2, 2 * (int64_t)MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(160 * MS, arrival(self, 0));
	EXPECT_WITHIN_1_PERCENT(240 * MS, arrival(self, 1));
}

TEST_F(net, flows_to_one_node_share_its_link)
{
	post(self, 0, 1, 0, MEGABYTE, 0);
	post(self, 1, 2, 0, MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(160 * MS, arrival(self, 1));
}

TEST_F(net, the_two_directions_are_independent)
{
	post(self, 0, 0, 1, MEGABYTE, 0);
	post(self, 1, 1, 0, MEGABYTE, 0);
	EXPECT_WITHIN_1_PERCENT(80 * MS, arrival(self, 1));
}

TEST_F(net, a_short_message_does_not_wait_for_another_flow)
{
	post(self, 0, 0, 1, MEGABYTE, 0);
	post(self, 1, 0, 2, 48, 10 * MS);
	EXPECT_LT(arrival(self, 1), 12 * MS);
}

TEST(the_greatest_settings_make_a_link_that_holds_nothing_back)
{
	const struct emu_link_settings greatest = { INT64_MAX, (int64_t)1 << 50, INT64_MAX, 1,
						    0,	       INT64_MAX,	 false };
	struct emu_link_model model;

	ASSERT_EQ(0, emu_link_model_init(&model, &greatest));
	EXPECT_EQ(0, emu_link_time(&model, MEGABYTE));
	EXPECT_GT(model.burst_ns, 0);
	EXPECT_GT(model.window.most, MEGABYTE);
}

TEST_HARNESS_MAIN
