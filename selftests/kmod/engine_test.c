// SPDX-License-Identifier: MIT
/* What every engine does with a schedule, in each of its modes. */
#include "kselftest_harness.h"

#include <poll.h>

#include "libemu/fabric.h"
#include "selftests/kmod/rig.h"

#define PEER 2
#define LATENCY (20 * MS)
#define LARGE (3 * MIB + 1)

static uint8_t sent[LARGE], received[LARGE];

FIXTURE(engine)
{
	struct rig rig;
	struct emu_input input;
	struct emu_step step;
	struct emu_schedule schedule;
	struct emu_header header;
};

FIXTURE_VARIANT(engine)
{
	bool kernel;
	enum emu_link_mode mode;
};

/* clang-format off */
FIXTURE_VARIANT_ADD(engine, user) { false, EMU_LINK_MODE_MESSAGE };
FIXTURE_VARIANT_ADD(engine, message) { true, EMU_LINK_MODE_MESSAGE };
FIXTURE_VARIANT_ADD(engine, packet) { true, EMU_LINK_MODE_PACKET };
/* clang-format on */

/* The peer answers a frame with one as long, when it has all of it. */
FIXTURE_SETUP(engine)
{
	rig_init(&self->rig);
	self->rig.config.rate_bits_per_s = 200 * MBIT;
	self->rig.config.latency_ns = LATENCY;
	self->rig.config.mode = variant->mode;
	rig_open(&self->rig, variant->kernel);
	self->input = (struct emu_input){ .peer = PEER, .count = 1, .type = RIG_DATA };
	self->step = (struct emu_step){ .peer = PEER,
					.count = 1,
					.type = RIG_DATA,
					.flags = EMU_STEP_ECHO_LENGTH,
					.waits[0].edge = EMU_EDGE_END };
	self->schedule = (struct emu_schedule){ .nr_peers = RIG_PEERS,
						.nr_inputs = 1,
						.nr_steps = 1,
						.inputs = &self->input,
						.steps = &self->step };
	for (size_t i = 0; i < LARGE; i++)
		sent[i] = (uint8_t)(i * 131 + i / 251);
}

FIXTURE_TEARDOWN(engine)
{
	rig_close(&self->rig);
}

/* Returns how long that took. */
static int64_t exchange(FIXTURE_DATA(engine) * self, int fd, int64_t length)
{
	int64_t start;

	memset(received, 0xff, sizeof(received));
	MUST(!rig_start(&self->rig, &self->schedule));
	rig_play(&self->rig);
	start = now_ns();
	MUST(!rig_send(fd, self->input.type, sent, length));
	MUST(!rig_receive(fd, &self->header, received));
	rig_wait(&self->rig);
	return now_ns() - start;
}

TEST_F(engine, sinks_and_sources_zeros_on_time)
{
	static const uint8_t zeros[LARGE];

	EXPECT_GE(exchange(self, rig_attach(&self->rig, PEER), LARGE), 2 * (LATENCY + LARGE * 40));
	EXPECT_EQ(LARGE, self->header.length);
	EXPECT_EQ(RIG_KEY, self->header.key);
	EXPECT_EQ(0, memcmp(received, zeros, LARGE));
	EXPECT_EQ(RIG_HEADER + LARGE, self->rig.stats.sent);
	EXPECT_EQ(RIG_HEADER + LARGE, self->rig.stats.received);
	EXPECT_TRUE(self->rig.stats.complete);
}

TEST_F(engine, reflects_payloads_of_any_length)
{
	static const int64_t lengths[] = { 0, 1, 1000, 70000, LARGE };
	int fd = rig_attach(&self->rig, PEER);

	self->input.type = RIG_KEPT;
	self->input.flags = EMU_INPUT_KEEP;
	self->step.flags |= EMU_STEP_REFLECT;
	for (size_t i = 0; i < sizeof(lengths) / sizeof(lengths[0]); i++) {
		exchange(self, fd, lengths[i]);
		EXPECT_EQ(lengths[i], self->header.length);
		EXPECT_EQ(0, memcmp(received, sent, lengths[i]));
	}
}

TEST_F(engine, takes_what_came_before_socket_and_schedule)
{
	int far, fd = rig_connect(&self->rig, PEER, &far);

	self->input.type = RIG_KEPT;
	self->input.flags = EMU_INPUT_KEEP;
	self->step.flags |= EMU_STEP_REFLECT;
	ASSERT_EQ(0, rig_send(fd, RIG_KEPT, sent, 500));
	ASSERT_EQ(1, poll(&(struct pollfd){ far, POLLIN, 0 }, 1, 10000));
	ASSERT_EQ(0, self->rig.engine->ops->attach(self->rig.engine, 0, PEER, far));
	usleep(100000);
	ASSERT_EQ(0, rig_start(&self->rig, &self->schedule));
	rig_play(&self->rig);
	EXPECT_EQ(0, rig_receive(fd, &self->header, received));
	rig_wait(&self->rig);
	EXPECT_EQ(0, memcmp(received, sent, 500));
}

TEST_F(engine, takes_a_held_payload_whole)
{
	self->input.flags = EMU_INPUT_HOLD;
	exchange(self, rig_attach(&self->rig, PEER), LARGE);
	EXPECT_EQ(RIG_HEADER + LARGE, self->rig.stats.sent);
}

TEST_F(engine, a_detour_slows_the_answer)
{
	self->schedule.detour_bits_per_s = MBIT;
	self->schedule.detour_ns = 500 * MS;
	EXPECT_GE(exchange(self, rig_attach(&self->rig, PEER), 100000), 1300 * MS);
}

TEST_F(engine, reads_on_while_a_socket_is_full)
{
	struct emu_step flood = { .peer = PEER, .count = 1, .type = RIG_DATA, .length = 16 * MIB };
	int fd = rig_attach(&self->rig, PEER);

	self->step = flood;
	ASSERT_EQ(0, rig_start(&self->rig, &self->schedule));
	rig_play(&self->rig);
	EXPECT_EQ(0, rig_send(fd, RIG_DATA, NULL, 16 * MIB));
	EXPECT_EQ(0, rig_receive(fd, &self->header, NULL));
	rig_wait(&self->rig);
	EXPECT_TRUE(self->rig.stats.complete);
}

TEST_F(engine, loads_a_schedule_that_spans_messages)
{
	static struct emu_step steps[2000];
	const uint32_t count = sizeof(steps) / sizeof(steps[0]);
	int fd = rig_attach(&self->rig, PEER);

	for (uint32_t i = 0; i < count; i++)
		steps[i] = (struct emu_step){
			.peer = PEER, .count = 1, .type = RIG_SIGNAL, .after = i, .length = i
		};
	self->schedule =
		(struct emu_schedule){ .nr_peers = RIG_PEERS, .nr_steps = count, .steps = steps };
	ASSERT_EQ(0, rig_start(&self->rig, &self->schedule));
	rig_play(&self->rig);
	for (uint32_t i = 0; i < count; i++) {
		ASSERT_EQ(0, rig_receive(fd, &self->header, NULL));
		ASSERT_EQ(i, self->header.length);
	}
	rig_wait(&self->rig);
}

TEST_F(engine, says_what_a_run_awaits_and_ends_it_with_its_group)
{
	struct engine *engine = self->rig.engine;
	struct emu_run_state state;

	ASSERT_EQ(0, rig_start(&self->rig, &self->schedule));
	ASSERT_EQ(0, engine->ops->query(engine, 0, 1, &state));
	EXPECT_TRUE(state.awaits_real_rank);
	EXPECT_EQ(PEER, state.peer);
	EXPECT_EQ(2, state.frames_left);
	engine->ops->close(engine, 0);
	EXPECT_EQ(1, self->rig.finished);
	EXPECT_FALSE(self->rig.stats.complete);
}

TEST_F(engine, follows_a_change_of_the_link)
{
	struct link_change change = { .values[LINK_LATENCY] = "400ms" };
	struct engine *engine = self->rig.engine;
	int fd = rig_attach(&self->rig, PEER);
	struct emu_link_settings link;

	self->rig.config.latency_ns = 400 * MS;
	link = emu_fabric_link(&self->rig.config);
	ASSERT_EQ(0, engine->ops->tune(engine, &link));
	if (engine->ops->shape)
		ASSERT_EQ(0, engine->ops->shape(engine, &change, &self->rig.config, 0));
	EXPECT_GE(exchange(self, fd, 1), 800 * MS);
}

TEST_F(engine, hangs_up_on_a_frame_that_is_too_long)
{
	static const uint8_t header[RIG_HEADER] = { RIG_DATA, [15] = 1 };
	int fd = rig_attach(&self->rig, PEER);

	rig_play(&self->rig);
	ASSERT_EQ(RIG_HEADER, send(fd, header, sizeof(header), 0));
	rig_wait(&self->rig);
	EXPECT_EQ(-EPROTO, self->rig.error);
	EXPECT_EQ(variant->kernel ? -ECONNRESET : -EPIPE, rig_receive(fd, &self->header, NULL));
}

TEST_HARNESS_MAIN
