// SPDX-License-Identifier: MIT
/* Both engines, in each mode, make the same frames of Gloo's plans and of random schedules. */
#include "kselftest_harness.h"

#include "libemu/fabric.h"
#include "libemu/gloo/plan.h"
#include "selftests/kmod/rig.h"
#include "selftests/unit/draw.h"

#define CASES 40
#define SIZE_SCALE 16
#define MAX_LENGTH (2 << SIZE_SCALE)

/* What the real rank has seen of one case: a digest of each peer's frames, and their bytes. */
struct seen {
	uint64_t digests[RIG_PEERS];
	int64_t sent, received;
};

static uint8_t pattern[2 * MAX_LENGTH];

/* Only one step reflects, since the first of several to leave would take the payload. */
static void add_reflection(struct drawn_schedule *drawn)
{
	for (struct emu_step *step = drawn->steps; step < drawn->steps + drawn->schedule.nr_steps;
	     step++) {
		struct emu_input *input = &drawn->inputs[step->waits[0].input];

		if (input->type != RIG_KEPT)
			continue;
		input->flags = EMU_INPUT_KEEP;
		step->type = RIG_DATA;
		step->flags = EMU_STEP_ECHO_LENGTH | EMU_STEP_REFLECT;
		step->waits[0].edge = EMU_EDGE_END;
		return;
	}
}

static void send_inputs(uint64_t *state, const struct emu_schedule *schedule, const int *fds)
{
	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		const struct emu_input *input = &schedule->inputs[i];

		for (uint32_t k = 0; k < input->count; k++) {
			const uint8_t *payload = pattern + draw(state, 0, MAX_LENGTH);
			int fd = fds[peer_of_input(input, k, RIG_PEERS)];

			MUST(!rig_send(fd, input->type, payload,
				       input->type < RIG_SIGNAL ? draw_scale(state, 0, SIZE_SCALE) :
								  0));
		}
	}
}

static uint64_t digest_frame(int fd)
{
	static uint64_t words[MAX_LENGTH / sizeof(uint64_t) + 1];
	struct emu_header header;
	uint64_t digest;
	int64_t bytes;

	MUST(!rig_receive(fd, &header, words));
	bytes = emu_header_payload(&rig_format, &header);
	memset((char *)words + bytes, 0, sizeof(*words));
	digest = emu_scramble(emu_scramble(emu_scramble(header.type) + header.key) + header.length);
	for (int64_t i = 0; i < emu_div_up(bytes, sizeof(*words)); i++)
		digest = digest * 31 + words[i];
	return digest;
}

/* Steps that do not follow one another may leave in any order, by the host's timing. */
static struct seen play(struct rig *rig, uint64_t *state, const struct emu_schedule *schedule,
			const int *fds, bool ordered)
{
	struct seen seen = {};

	MUST(!rig_start(rig, schedule));
	rig_play(rig);
	send_inputs(state, schedule, fds);
	for (uint32_t i = 0; i < schedule->nr_steps; i++) {
		for (uint32_t k = 0; k < schedule->steps[i].count; k++) {
			uint32_t peer = peer_of_step(&schedule->steps[i], k, RIG_PEERS);

			seen.digests[peer] =
				seen.digests[peer] * (ordered ? 31 : 1) + digest_frame(fds[peer]);
		}
	}
	rig_wait(rig);
	MUST(rig->stats.complete && !rig->error);
	for (uint32_t peer = 0; peer < RIG_PEERS; peer++)
		MUST(recv(fds[peer], &(char){ 0 }, 1, MSG_DONTWAIT) < 0);
	seen.sent = rig->stats.sent;
	seen.received = rig->stats.received;
	return seen;
}

static struct seen play_case(struct rig *rig, uint64_t number, const int *fds)
{
	const struct emu_link_settings settings = emu_fabric_link(&rig->config);
	struct drawn_schedule drawn;
	struct emu_link_model link;
	uint64_t state = number;
	struct emu_plan plan;
	struct seen seen;

	if (number >= EMU_GLOO_OP_KINDS) {
		draw_schedule(&state, RIG_PEERS, 100 * US, &drawn);
		add_reflection(&drawn);
		for (uint32_t i = 0; number % 2 && i < drawn.schedule.nr_steps; i++)
			drawn.steps[i].after = i;
		return play(rig, &state, &drawn.schedule, fds, number % 2);
	}
	MUST(!emu_link_model_init(&link, &settings));
	MUST(!emu_gloo_plan(&(struct emu_situation){ draw_op(&state, number, RIG_PEERS, SIZE_SCALE),
						     &link, .send_buffer = EMU_STOCK_SEND_BUFFER },
			    &plan));
	seen = play(rig, &state, &plan.schedule, fds, false);
	emu_plan_free(&plan);
	return seen;
}

static void play_cases(bool kernel, enum emu_link_mode mode, struct seen seen[CASES])
{
	int fds[RIG_PEERS];
	struct rig rig;

	rig_init(&rig);
	rig.config.mode = mode;
	rig_open(&rig, kernel);
	for (uint32_t peer = 0; peer < RIG_PEERS; peer++)
		fds[peer] = rig_attach(&rig, peer);
	for (int number = 0; number < CASES; number++)
		seen[number] = play_case(&rig, number, fds);
	rig_close(&rig);
	for (uint32_t peer = 0; peer < RIG_PEERS; peer++)
		close(fds[peer]);
}

FIXTURE(engines)
{
	struct seen user[CASES], kernel[CASES];
};

FIXTURE_SETUP(engines)
{
	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = (uint8_t)emu_scramble(i);
	play_cases(false, EMU_LINK_MODE_MESSAGE, self->user);
}

FIXTURE_TEARDOWN(engines)
{
}

TEST_F_TIMEOUT(engines, emit_the_same_frames, 300)
{
	for (enum emu_link_mode mode = EMU_LINK_MODE_PACKET; mode <= EMU_LINK_MODE_MESSAGE;
	     mode++) {
		play_cases(true, mode, self->kernel);
		for (int number = 0; number < CASES; number++) {
			EXPECT_EQ(0, memcmp(&self->user[number], &self->kernel[number],
					    sizeof(struct seen)))
			TH_LOG("case %d in mode %d", number, mode);
		}
	}
}

TEST_HARNESS_MAIN
