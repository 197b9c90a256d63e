/* SPDX-License-Identifier: MIT */
/* Random cases for tests of properties. The same state gives the same case. */
#ifndef SELFTESTS_UNIT_DRAW_H
#define SELFTESTS_UNIT_DRAW_H

#include "libemu/core/schedule.h"
#include "libemu/gloo/algorithm.h"
#include "libemu/random.h"

#define DRAWN_INPUTS 4
#define DRAWN_STEPS 8

/* Both ends included. */
static inline int64_t draw(uint64_t *state, int64_t low, int64_t high)
{
	*state = emu_scramble(*state);
	return high > low ? low + (int64_t)(*state % (uint64_t)(high - low + 1)) : low;
}

/* From 2 to the @low up to twice 2 to the @high, with each power as likely. */
static inline int64_t draw_scale(uint64_t *state, int low, int high)
{
	int64_t least = (int64_t)1 << draw(state, low, high);

	return draw(state, least, 2 * least);
}

/* Its size is a multiple of its ranks and its width, and about 2 to the @scale at most. */
static inline struct emu_op draw_op(uint64_t *state, enum emu_op_kind kind, uint32_t ranks,
				    int scale)
{
	struct emu_op op = { kind, ranks, .width = 1 };

	op.rank = draw(state, 0, ranks - 1);
	op.root = (op.rank + draw(state, emu_op_paired(&op), ranks - 1)) % ranks;
	if (kind == EMU_OP_ALL_REDUCE || kind == EMU_OP_REDUCE || kind == EMU_OP_REDUCE_SCATTER)
		op.width = 4;
	if (kind != EMU_OP_BARRIER)
		op.bytes =
			emu_div_up(draw_scale(state, 2, scale - 1), (int64_t)4 * ranks) * 4 * ranks;
	return op;
}

struct drawn_schedule {
	struct emu_schedule schedule;
	struct emu_input inputs[DRAWN_INPUTS];
	struct emu_step steps[DRAWN_STEPS];
};

static inline struct emu_wait draw_wait(uint64_t *state, const struct emu_schedule *schedule,
					uint32_t count, int64_t most_ns)
{
	struct emu_wait wait = { .edge = draw(state, EMU_EDGE_NONE, EMU_EDGE_END) };
	int64_t frames, span;

	wait.input = draw(state, 0, schedule->nr_inputs - 1);
	frames = schedule->inputs[wait.input].count;
	wait.stride = frames < count ? 0 : (int32_t)draw(state, -1, 1);
	span = wait.stride ? count - 1 : 0;
	wait.first = draw(state, 0, frames - 1 - span) + (wait.stride < 0 ? span : 0);
	wait.delay_ns = draw(state, 0, most_ns);
	return wait;
}

/* Input i has frames of type i + 1, and the steps have those types too. No delay exceeds @most_ns.
 */
static inline void draw_schedule(uint64_t *state, uint32_t peers, int64_t most_ns,
				 struct drawn_schedule *drawn)
{
	struct emu_schedule *schedule = &drawn->schedule;

	*drawn = (struct drawn_schedule){ .schedule = { peers, .inputs = drawn->inputs,
							.steps = drawn->steps } };
	schedule->nr_inputs = draw(state, 1, DRAWN_INPUTS);
	schedule->nr_steps = draw(state, 1, DRAWN_STEPS);
	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		struct emu_input *input = &drawn->inputs[i];

		input->peer = draw(state, 0, peers - 1);
		input->peer_stride = draw(state, 0, 1);
		input->count = draw(state, 1, peers);
		input->type = i + 1;
	}
	for (uint32_t i = 0; i < schedule->nr_steps; i++) {
		struct emu_step *step = &drawn->steps[i];

		step->peer = draw(state, 0, peers - 1);
		step->peer_stride = (int32_t)draw(state, -1, 1);
		step->count = draw(state, 1, 4);
		step->type = draw(state, 1, DRAWN_INPUTS);
		step->after = draw(state, 0, i);
		step->length = draw_scale(state, 0, 16);
		step->at_ns = draw(state, 0, most_ns);
		step->transit_ns = draw(state, 0, most_ns);
		for (int k = 0; k < EMU_STEP_WAITS; k++)
			step->waits[k] = draw_wait(state, schedule, step->count, most_ns);
		if (step->waits[0].edge != EMU_EDGE_NONE && draw(state, 0, 1))
			step->flags = EMU_STEP_ECHO_LENGTH;
	}
}

static inline uint32_t peer_of_input(const struct emu_input *input, uint32_t frame, uint32_t peers)
{
	return (input->peer + frame * input->peer_stride) % peers;
}

static inline uint32_t peer_of_step(const struct emu_step *step, uint32_t frame, uint32_t peers)
{
	return emu_wrap(step->peer + (int64_t)frame * step->peer_stride, peers);
}

#endif
