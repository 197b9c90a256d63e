/* SPDX-License-Identifier: MIT */
/* What the planners of each family of operations build with. Failure sticks in plan->error. */
#ifndef LIBEMU_GLOO_PLAN_PRIVATE_H
#define LIBEMU_GLOO_PLAN_PRIVATE_H

#include "libemu/gloo/plan.h"
#include "libemu/gloo/wire.h"

/* @count messages between the real rank and a peer, or one with each of @count successive peers. */
struct emu_traffic {
	int64_t peer; /* taken round the group */
	int32_t peer_stride;
	int64_t count;
};

/* The inputs that the real rank's sends make. */
struct emu_send_inputs {
	uint32_t ready, data;
};

uint32_t emu_plan_expect_recvs(struct emu_plan *plan, struct emu_traffic traffic);
struct emu_send_inputs emu_plan_expect_sends(struct emu_plan *plan, struct emu_traffic traffic,
					     bool hold);

/* A step without waits. */
struct emu_step emu_plan_frames(const struct emu_plan *plan, struct emu_traffic traffic,
				enum emu_gloo_opcode opcode, int64_t at_ns);
/* Returns what a later step's @after would be. */
uint32_t emu_plan_add(struct emu_plan *plan, struct emu_step step);

/*
 * Peers that post their sends when the real rank posts its receives, but not before @at_ns. The
 * receives are those that @posted names. Adds SEND_READY, and returns DATA, to add.
 */
struct emu_step emu_plan_answer(struct emu_plan *plan, struct emu_traffic traffic,
				struct emu_wait posted, int64_t at_ns);

static inline struct emu_wait emu_on_start(uint32_t input, int64_t first)
{
	return (struct emu_wait){ EMU_EDGE_START, input, (uint32_t)first, 1, 0 };
}

static inline struct emu_wait emu_on_end(uint32_t input, int64_t first, int64_t delay_ns)
{
	return (struct emu_wait){ EMU_EDGE_END, input, (uint32_t)first, 1, delay_ns };
}

/* The real rank sends to @out and receives from @in, and each of its peers does the like. */
struct emu_exchange {
	struct emu_traffic out, in;
	int64_t window; /* receives that a rank has posted at a time */
	int64_t phases; /* the window drains after each */
};

void emu_plan_exchange(struct emu_plan *plan, const struct emu_situation *situation,
		       struct emu_exchange exchange);

void emu_plan_ring(struct emu_plan *plan, const struct emu_situation *situation);
void emu_plan_barrier(struct emu_plan *plan, const struct emu_situation *situation);
void emu_plan_simulated(struct emu_plan *plan, const struct emu_situation *situation);

#endif
