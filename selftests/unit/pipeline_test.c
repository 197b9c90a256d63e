// SPDX-License-Identifier: MIT
#include "kselftest_harness.h"

#include "libemu/array.h"
#include "libemu/pipeline/player.h"

#define FORWARD 1000
#define BACKWARD 2000
#define GAP 700
#define STEPS 5

static const struct emu_pipeline_shape shapes[] = {
	{ EMU_PIPELINE_GPIPE, 2, 1, 1 },       { EMU_PIPELINE_GPIPE, 4, 6, 1 },
	{ EMU_PIPELINE_1F1B, 2, 2, 1 },	       { EMU_PIPELINE_1F1B, 5, 3, 1 },
	{ EMU_PIPELINE_1F1B, 4, 9, 1 },	       { EMU_PIPELINE_INTERLEAVED, 2, 4, 2 },
	{ EMU_PIPELINE_INTERLEAVED, 4, 8, 3 }, { EMU_PIPELINE_INTERLEAVED, 8, 8, 2 },
};

static void set_up(struct emu_pipeline *pipeline, struct emu_pipeline_hop hop)
{
	for (uint32_t i = 0; i < pipeline->shape.stages; i++) {
		pipeline->stages[i].pass_ns[EMU_FORWARD] = FORWARD;
		pipeline->stages[i].pass_ns[EMU_BACKWARD] = BACKWARD;
		pipeline->stages[i].hop = hop;
	}
}

/* When @stage ends the last of some steps. */
static int64_t model(const struct emu_pipeline_shape *shape, struct emu_pipeline_hop hop, int steps,
		     uint32_t stage, int64_t *period)
{
	struct emu_pipeline pipeline;
	int64_t end = 0;

	if (emu_pipeline_init(&pipeline, shape, EMU_NO_STAGE))
		abort();
	set_up(&pipeline, hop);
	while (steps--) {
		emu_pipeline_begin(&pipeline);
		*period = pipeline.stages[stage].clock - end;
		end = pipeline.stages[stage].clock;
		for (uint32_t i = 0; i < shape->stages; i++) {
			if (!emu_pipeline_stage_done(&pipeline, i))
				abort();
			pipeline.stages[i].clock += GAP;
		}
	}
	emu_pipeline_free(&pipeline);
	return end;
}

TEST(without_a_network_the_bubble_is_the_textbooks)
{
	for (size_t i = 0; i < EMU_LENGTH(shapes); i++) {
		const struct emu_pipeline_shape *shape = &shapes[i];
		int64_t period;

		EXPECT_EQ((emu_pipeline_passes(shape) + shape->stages - 1) * (FORWARD + BACKWARD),
			  model(shape, (struct emu_pipeline_hop){ .eager = true }, 1, 0, &period));
	}
}

TEST(a_transfer_that_waits_for_its_receive_does_not_overlap_with_a_pass)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_GPIPE, 2, 10, 1 };
	int64_t eager, waiting;

	model(&shape, (struct emu_pipeline_hop){ .wire_ns = 100, .eager = true }, 1, 0, &eager);
	model(&shape, (struct emu_pipeline_hop){ .wire_ns = 100 }, 1, 0, &waiting);
	EXPECT_EQ(11 * (FORWARD + BACKWARD) + 2 * 100, eager);
	EXPECT_EQ(11 * (FORWARD + BACKWARD) + 20 * 100, waiting);
}

TEST(a_grant_waits_behind_the_payload_that_its_sender_has_begun)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_1F1B, 2, 10, 1 };
	int64_t both_ways, in_turn;

	model(&shape, (struct emu_pipeline_hop){ .wire_ns = 100 }, 1, 0, &both_ways);
	model(&shape, (struct emu_pipeline_hop){ .wire_ns = 100, .granted = true }, 1, 0, &in_turn);
	EXPECT_GT(in_turn, both_ways + 300);
}

TEST(a_real_stage_that_is_early_for_a_turn_still_holds_the_other_up)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_1F1B, 2, 4, 1 };
	const struct emu_instruction *post;
	struct emu_pipeline pipeline;
	int64_t answers[4];
	int count = 0;

	ASSERT_EQ(0, emu_pipeline_init(&pipeline, &shape, 0));
	set_up(&pipeline, (struct emu_pipeline_hop){ .wire_ns = 100, .granted = true });
	emu_pipeline_begin(&pipeline);
	for (post = pipeline.programs[0].instructions; count < 3; post++) {
		if (post->verb == EMU_POST)
			emu_pipeline_post(&pipeline, post, 1);
		if (post->verb == EMU_POST && !post->sends)
			answers[count++] = emu_pipeline_peer_posts(&pipeline, post);
	}
	EXPECT_EQ(FORWARD + BACKWARD + 2 * 100, answers[2] - answers[1]);
	emu_pipeline_free(&pipeline);
}

TEST(a_send_that_outlasts_its_wait_shares_the_link_with_the_next_pass)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_GPIPE, 2, 2, 1 };
	const struct emu_pipeline_hop hops[] = {
		{ .wire_ns = 100, .eager = true },
		{ .wire_ns = 100, .eager = true, .load = 1, .blocks_ns = 40 },
		{ .wire_ns = 100, .eager = true, .load = 1 },
		{ .wire_ns = 100, .eager = true, .load = 0.5, .opening_ns = 70 },
	};
	int64_t ends[EMU_LENGTH(hops)];

	/* Only the first activation has a pass behind it, and a slow last stage waits for no other.
	 */
	for (size_t i = 0; i < EMU_LENGTH(hops); i++) {
		struct emu_pipeline pipeline;

		ASSERT_EQ(0, emu_pipeline_init(&pipeline, &shape, EMU_NO_STAGE));
		set_up(&pipeline, hops[i]);
		pipeline.stages[1].pass_ns[EMU_FORWARD] = 2 * FORWARD;
		emu_pipeline_begin(&pipeline);
		ends[i] = pipeline.stages[1].clock - hops[i].blocks_ns;
		emu_pipeline_free(&pipeline);
	}
	EXPECT_EQ(ends[0] + 60, ends[1]);
	EXPECT_EQ(ends[0] + 100, ends[2]);
	EXPECT_EQ(ends[0] + 70 + 30 / 3, ends[3]);
}

TEST(a_late_peer_grants_after_it_has_begun_to_send)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_1F1B, 2, 4, 1 };
	const struct emu_instruction *post;
	struct emu_pipeline pipeline;

	ASSERT_EQ(0, emu_pipeline_init(&pipeline, &shape, 0));
	set_up(&pipeline, (struct emu_pipeline_hop){ .wire_ns = 100, .granted = true });
	emu_pipeline_begin(&pipeline);
	for (post = pipeline.programs[0].instructions; post->verb != EMU_POST || post->sends;
	     post++)
		if (post->verb == EMU_POST)
			emu_pipeline_post(&pipeline, post, 1);
	emu_pipeline_post(&pipeline, post, 1);
	EXPECT_EQ(emu_pipeline_peer_posts(&pipeline, post) + 50,
		  emu_pipeline_peer_posts(&pipeline, post - 1));
	emu_pipeline_free(&pipeline);
}

/* A real stage, whose transfers take a latency and no more. Returns when it ends the step. */
static int64_t play_step(struct emu_player *player, int64_t now, int64_t latency)
{
	const struct emu_pipeline *pipeline = &player->pipeline;
	const struct emu_program *program = &pipeline->programs[pipeline->real];
	struct {
		struct emu_ticket ticket;
		int64_t time;
	} *posts = calloc(emu_pipeline_transfers(&pipeline->shape) + 1, sizeof(*posts));

	for (uint32_t i = 0; i < program->count; i++) {
		const struct emu_instruction *it = &program->instructions[i];
		struct emu_ticket *ticket = &posts[it->number].ticket;
		int64_t since = now;

		if (it->verb < EMU_PASSES) {
			now += it->verb == EMU_FORWARD ? FORWARD : BACKWARD;
		} else if (it->verb == EMU_POST) {
			posts[it->number].time = now;
			if (emu_player_post(player, it->sends,
					    emu_pipeline_peer(&pipeline->shape, pipeline->real, it),
					    now, ticket))
				abort();
		} else {
			int64_t start = emu_max(posts[it->number].time,
						emu_player_peer_posts(player, *ticket));

			now = emu_max(now, start + (it->sends ? 0 : latency));
			emu_player_awaited(player, *ticket, since, now);
		}
	}
	free(posts);
	return now;
}

TEST(a_real_stage_anywhere_has_the_step_of_the_model)
{
	const struct emu_pipeline_hop hop = { .latency_ns = 150 };

	for (size_t i = 0; i < EMU_LENGTH(shapes); i++) {
		for (uint32_t stage = 0; stage < shapes[i].stages; stage++) {
			int64_t now = 1, before = 0, period;
			struct emu_player player;

			ASSERT_EQ(0, emu_player_init(&player, &shapes[i], stage, 1));
			set_up(&player.pipeline, hop);
			for (int step = 0; step < STEPS; step++) {
				before = now;
				now = play_step(&player, now + GAP, hop.latency_ns);
			}
			model(&shapes[i], hop, STEPS, stage, &period);
			/* With one micro-batch, the first stage shows no pass on its own. */
			if (stage || shapes[i].micro_batches > 1)
				EXPECT_EQ(period, now - before)
			TH_LOG("shape %zu, stage %u", i, stage);
			emu_player_free(&player);
		}
	}
}

TEST(the_last_stage_waits_for_the_first_in_a_collective)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_1F1B, 4, 4, 1 };
	const bool all[] = { true, true, true, true };
	struct emu_player player;

	ASSERT_EQ(0, emu_player_init(&player, &shape, 3, 1));
	play_step(&player, play_step(&player, 1, 0), 0);
	ASSERT_EQ(0, emu_player_measure(&player));
	EXPECT_EQ(3 * BACKWARD, emu_player_meet(&player, all));
	EXPECT_EQ(0, emu_player_meet(&player, all));
	emu_player_free(&player);
}

TEST(a_transfer_too_many_is_refused)
{
	const struct emu_pipeline_shape shape = { EMU_PIPELINE_GPIPE, 2, 2, 1 };
	struct emu_player player;
	struct emu_ticket ticket;

	ASSERT_EQ(0, emu_player_init(&player, &shape, 0, 3));
	for (int i = 0; i < 6; i++)
		EXPECT_EQ(0, emu_player_post(&player, true, 1, 1, &ticket));
	EXPECT_EQ(-EPROTO, emu_player_post(&player, true, 1, 1, &ticket));
	emu_player_free(&player);
}

TEST_HARNESS_MAIN
