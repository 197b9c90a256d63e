// SPDX-License-Identifier: MIT
/* Plans a barrier. Its frames are too short to queue, so a round needs no simulation. */
#include "libemu/gloo/plan_private.h"

static void plan_round(struct emu_plan *plan, const struct emu_situation *situation,
		       const int64_t *starts, int64_t distance)
{
	int64_t rank = situation->op.rank, ranks = situation->op.ranks;
	struct emu_traffic out = { emu_wrap(rank + distance, ranks), 0, 1 };
	struct emu_traffic in = { emu_wrap(rank - distance, ranks), 0, 1 };
	struct emu_wait posted = emu_on_start(emu_plan_expect_recvs(plan, in), 0);
	struct emu_step data = emu_plan_answer(plan, in, posted, starts[in.peer]);

	data.waits[0].delay_ns = situation->host_ns;
	emu_plan_add(plan, data);
	emu_plan_expect_sends(plan, out, false);
	emu_plan_add(plan, emu_plan_frames(plan, out, EMU_GLOO_RECV_READY, starts[out.peer]));
}

static void run_round(const struct emu_situation *situation, const int64_t *starts, int64_t *ends,
		      int64_t distance)
{
	int64_t ranks = situation->op.ranks, hop = emu_situation_hop(situation, 0);

	for (int64_t rank = 0; rank < ranks; rank++) {
		int64_t sent = starts[emu_wrap(rank + distance, ranks)] + hop;
		int64_t leaves =
			emu_max(starts[emu_wrap(rank - distance, ranks)], starts[rank] + hop);

		ends[rank] = emu_max(sent, leaves + hop);
	}
}

static void plan_with_lags(struct emu_plan *plan, const struct emu_situation *situation)
{
	size_t size = situation->op.ranks * sizeof(int64_t);
	int64_t *starts = malloc(size), *ends = malloc(size);

	if (!starts || !ends) {
		plan->error = -ENOMEM;
		free(starts);
		free(ends);
		return;
	}
	memcpy(ends, situation->lags, size);
	for (int64_t distance = 1; distance < situation->op.ranks; distance *= 2) {
		memcpy(starts, ends, size);
		plan_round(plan, situation, starts, distance);
		run_round(situation, starts, ends, distance);
	}
	free(starts);
	emu_outcome_set(&plan->outcome, &situation->op, ends);
}

void emu_plan_barrier(struct emu_plan *plan, const struct emu_situation *situation)
{
	int64_t rank = situation->op.rank;

	if (situation->lags) {
		plan_with_lags(plan, situation);
		return;
	}
	for (int64_t distance = 1; distance < situation->op.ranks; distance *= 2)
		emu_plan_exchange(plan, situation,
				  (struct emu_exchange){ .out = { rank + distance, 0, 1 },
							 .in = { rank - distance, 0, 1 },
							 .window = 1,
							 .phases = 1 });
}
