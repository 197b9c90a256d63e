// SPDX-License-Identifier: MIT
/* Schedules as an engine meets them: untrusted, early, late and cut short. */
#include "kselftest_harness.h"

#include "libemu/core/stepper.h"
#include "libemu/gloo/wire.h"

#define KEY 77
#define LATENCY 1000000
#define DELAY 500000
#define PAYLOAD 100
#define FRAME (EMU_GLOO_HEADER + PAYLOAD)
#define FRAME_NS (8 * (int64_t)FRAME)
#define ANSWER_DUE (2 * (FRAME_NS + LATENCY) + DELAY)

FIXTURE(engine)
{
	struct emu_stepper stepper;
	struct emu_group *group;
	struct emu_socket *socket;
	struct emu_input input;
	struct emu_step step;
	struct emu_schedule schedule;
	struct emu_run_stats stats;
	int finished;
};

static void wake(void *owner)
{
	(void)owner;
}

static void finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	FIXTURE_DATA(engine) *self = owner;

	(void)cookie;
	self->stats = *stats;
	self->finished++;
}

/* Peer 1 answers a frame with one as long, some time after it has all of it. */
FIXTURE_SETUP(engine)
{
	static const struct emu_stepper_ops ops = { .wake = wake, .finished = finished };
	const struct emu_link_settings gigabit = { 1000000000, LATENCY, 0, 1448, 0, 0, false };

	self->input = (struct emu_input){ .peer = 1, .count = 1, .type = EMU_GLOO_DATA };
	self->step = (struct emu_step){ .peer = 1,
					.count = 1,
					.type = EMU_GLOO_DATA,
					.flags = EMU_STEP_ECHO_LENGTH,
					.waits[0] = { .edge = EMU_EDGE_END, .delay_ns = DELAY } };
	self->schedule = (struct emu_schedule){ .nr_peers = 2,
						.nr_inputs = 1,
						.nr_steps = 1,
						.inputs = &self->input,
						.steps = &self->step };
	ASSERT_EQ(0, emu_stepper_init(&self->stepper, &ops, self, &gigabit));
	ASSERT_EQ(0, emu_group_open(&self->stepper, 2, &emu_gloo_format, &self->group));
	ASSERT_EQ(0, emu_group_attach(self->group, 1, self, &self->socket));
}

FIXTURE_TEARDOWN(engine)
{
	if (self->group)
		emu_group_close(self->group);
	EXPECT_EQ(EMU_NEVER, emu_timeline_next_alarm(&self->stepper.timeline));
}

static int start(FIXTURE_DATA(engine) * self)
{
	struct emu_script *script;
	int err = emu_script_load(&self->stepper, &self->schedule, &script);

	if (err)
		return err;
	err = emu_group_start(self->group, script, &(struct emu_start){ .key = KEY });
	emu_script_put(script);
	return err;
}

/* A byte at a time, since a stream may be cut anywhere. */
static int send_frame(FIXTURE_DATA(engine) * self, uint64_t key)
{
	uint8_t bytes[FRAME] = {};
	int err = 0;

	emu_header_encode(&emu_gloo_format, &(struct emu_header){ EMU_GLOO_DATA, key, PAYLOAD },
			  bytes);
	for (size_t i = 0; i < FRAME && !err; i++)
		err = emu_socket_feed(self->socket, bytes + i, 1, 0);
	return err;
}

static int64_t due_by(FIXTURE_DATA(engine) * self, int64_t time)
{
	struct emu_output output;

	emu_timeline_run(&self->stepper.timeline, time);
	return emu_socket_output(self->socket, &output) ? output.header_bytes + output.body : 0;
}

TEST_F(engine, an_answer_is_due_exactly_after_its_cause_and_lateness_is_measured)
{
	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, send_frame(self, KEY));
	EXPECT_EQ(0, due_by(self, ANSWER_DUE - 1));
	ASSERT_EQ(FRAME, due_by(self, ANSWER_DUE));
	emu_socket_wrote(self->socket, 10, ANSWER_DUE);
	ASSERT_EQ(FRAME - 10, due_by(self, ANSWER_DUE));
	emu_socket_wrote(self->socket, FRAME - 10, ANSWER_DUE + 123);
	ASSERT_EQ(1, self->finished);
	EXPECT_TRUE(self->stats.complete);
	EXPECT_EQ(123, self->stats.late_ns);
	EXPECT_EQ(FRAME, self->stats.sent);
	EXPECT_EQ(FRAME, self->stats.received);
}

TEST_F(engine, only_the_last_payload_is_held_until_the_finish)
{
	const struct emu_start dictated = { .key = KEY, .finish = 100 * ANSWER_DUE };
	struct emu_script *script;

	self->step.count = 2;
	ASSERT_EQ(0, emu_script_load(&self->stepper, &self->schedule, &script));
	ASSERT_EQ(0, emu_group_start(self->group, script, &dictated));
	emu_script_put(script);
	ASSERT_EQ(0, send_frame(self, KEY));
	ASSERT_EQ(FRAME, due_by(self, ANSWER_DUE));
	emu_socket_wrote(self->socket, FRAME, ANSWER_DUE);
	EXPECT_EQ(0, due_by(self, dictated.finish - 1));
	EXPECT_EQ(FRAME, due_by(self, dictated.finish));
}

TEST_F(engine, a_late_schedule_is_matched_against_earlier_frames)
{
	ASSERT_EQ(0, send_frame(self, KEY));
	EXPECT_EQ(0, due_by(self, LATENCY + DELAY));
	ASSERT_EQ(0, start(self));
	EXPECT_EQ(0, due_by(self, ANSWER_DUE - 1));
	EXPECT_EQ(FRAME, due_by(self, ANSWER_DUE));
}

TEST_F(engine, a_thinned_payload_is_one_byte_but_takes_its_whole_time)
{
	struct emu_frame_format format = emu_gloo_format;

	format.thin_from = PAYLOAD;
	emu_group_close(self->group);
	ASSERT_EQ(0, emu_group_open(&self->stepper, 2, &format, &self->group));
	ASSERT_EQ(0, emu_group_attach(self->group, 1, self, &self->socket));
	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, send_frame(self, KEY));
	EXPECT_EQ(0, due_by(self, ANSWER_DUE - 1));
	for (int left = EMU_GLOO_HEADER + 1; left; left--) {
		ASSERT_EQ(left, due_by(self, ANSWER_DUE));
		emu_socket_wrote(self->socket, 1, ANSWER_DUE);
	}
	EXPECT_EQ(FRAME, self->stats.received);
}

TEST_F(engine, a_frame_with_another_key_causes_nothing)
{
	struct emu_run_state state;

	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, send_frame(self, KEY + 1));
	EXPECT_EQ(0, due_by(self, 10 * ANSWER_DUE));
	ASSERT_EQ(0, emu_group_query(self->group, 0, &state));
	EXPECT_TRUE(state.awaits_real_rank);
	EXPECT_EQ(1, state.peer);
}

TEST_F(engine, closing_ends_a_run_with_frames_on_the_link)
{
	ASSERT_EQ(0, start(self));
	ASSERT_EQ(0, send_frame(self, KEY));
	EXPECT_EQ(0, due_by(self, ANSWER_DUE - LATENCY));
	emu_group_close(self->group);
	self->group = NULL;
	EXPECT_EQ(1, self->finished);
	EXPECT_FALSE(self->stats.complete);
}

TEST_F(engine, bytes_that_are_no_frame_are_refused)
{
	uint8_t bytes[EMU_GLOO_HEADER];

	memset(bytes, 0xff, sizeof(bytes));
	EXPECT_EQ(-EPROTO, emu_socket_feed(self->socket, bytes, sizeof(bytes), 0));
}

#define EXPECT_REFUSED(field, value)                         \
	do {                                                 \
		__typeof__(self->field) sound = self->field; \
                                                             \
		self->field = (value);                       \
		EXPECT_EQ(-EINVAL, start(self));             \
		self->field = sound;                         \
	} while (0)

TEST_F(engine, a_schedule_that_reaches_outside_itself_is_refused)
{
	EXPECT_REFUSED(input.peer, 2);
	EXPECT_REFUSED(input.count, 0);
	EXPECT_REFUSED(input.type, EMU_FRAME_TYPES);
	EXPECT_REFUSED(step.peer, 2);
	EXPECT_REFUSED(step.after, 1);
	EXPECT_REFUSED(step.length, -1);
	EXPECT_REFUSED(step.count, UINT32_MAX);
	EXPECT_REFUSED(step.at_ns, INT64_MAX);
	EXPECT_REFUSED(step.waits[0].input, 1);
	EXPECT_REFUSED(step.waits[0].first, 1);
	EXPECT_REFUSED(step.waits[0].edge, EMU_EDGE_NONE);
	EXPECT_REFUSED(step.waits[0].delay_ns, -1);
	EXPECT_REFUSED(schedule.nr_peers, 3);
	EXPECT_REFUSED(schedule.port, EMU_MAX_PORTS);
	EXPECT_REFUSED(schedule.link.rate_bits_per_s, -1);
	EXPECT_EQ(0, start(self));
}

TEST_F(engine, a_bare_frame_takes_the_links_time_with_only_its_header)
{
	struct emu_frame_format format = emu_gloo_format;
	uint8_t header[EMU_GLOO_HEADER];

	emu_group_close(self->group);
	format.bare_from = PAYLOAD;
	ASSERT_EQ(0, emu_group_open(&self->stepper, 2, &format, &self->group));
	ASSERT_EQ(0, emu_group_attach(self->group, 1, self, &self->socket));
	ASSERT_EQ(0, start(self));
	emu_header_encode(&format, &(struct emu_header){ EMU_GLOO_DATA, KEY, PAYLOAD }, header);
	ASSERT_EQ(0, emu_socket_feed(self->socket, header, sizeof(header), 0));
	EXPECT_EQ(EMU_GLOO_HEADER, emu_socket_header_left(self->socket));
	EXPECT_EQ(0, due_by(self, ANSWER_DUE - 1));
	EXPECT_EQ(FRAME, due_by(self, ANSWER_DUE));
}

TEST_F(engine, without_a_key_no_run_overtakes_another_on_a_socket)
{
	struct emu_frame_format format = emu_gloo_format;

	emu_group_close(self->group);
	format.key.width = 0;
	ASSERT_EQ(0, emu_group_open(&self->stepper, 2, &format, &self->group));
	ASSERT_EQ(0, emu_group_attach(self->group, 1, self, &self->socket));
	self->schedule.nr_inputs = 0;
	self->step = (struct emu_step){
		.peer = 1, .count = 1, .type = EMU_GLOO_DATA, .length = PAYLOAD, .at_ns = DELAY
	};
	ASSERT_EQ(0, start(self));
	self->step = (struct emu_step){ .peer = 1, .count = 1 };
	ASSERT_EQ(0, start(self));
	EXPECT_EQ(0, due_by(self, DELAY + LATENCY));
	ASSERT_EQ(FRAME, due_by(self, ANSWER_DUE));
	emu_socket_wrote(self->socket, FRAME, ANSWER_DUE);
	EXPECT_EQ(EMU_GLOO_HEADER, due_by(self, ANSWER_DUE));
}

TEST_F(engine, a_total_stops_short_of_overflowing)
{
	uint8_t header[EMU_GLOO_HEADER];

	self->input.count = 16;
	self->schedule.nr_steps = 0;
	ASSERT_EQ(0, start(self));
	emu_header_encode(&emu_gloo_format, &(struct emu_header){ EMU_GLOO_DATA, KEY, PAYLOAD },
			  header);
	for (uint32_t i = 0; i < self->input.count; i++) {
		ASSERT_EQ(0, emu_socket_feed(self->socket, header, sizeof(header), 0));
		emu_socket_sunk(self->socket, PAYLOAD, EMU_NEVER / 4);
	}
	EXPECT_EQ(0, due_by(self, EMU_NEVER / 4));
	EXPECT_EQ(EMU_NEVER, self->stats.stall_ns);
}

TEST_HARNESS_MAIN
