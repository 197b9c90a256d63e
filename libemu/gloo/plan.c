// SPDX-License-Identifier: MIT
/* Chooses each operation's planner, and holds the simplest ones. */
#include "libemu/gloo/algorithm.h"
#include "libemu/gloo/plan_private.h"
#include "libemu/gloo/ring.h"

enum emu_plan_kind emu_gloo_plan_kind(const struct emu_op *op)
{
	struct emu_ring ring;

	switch (op->kind) {
	case EMU_OP_ALL_REDUCE:
	case EMU_OP_REDUCE:
		if (emu_gloo_op_silent(op))
			return EMU_PLAN_IN_STEP;
		ring = emu_ring_of(op);
		return ring.filled * 2 > ring.segments ? EMU_PLAN_IN_STEP : EMU_PLAN_LAGS;
	case EMU_OP_BARRIER:
		return EMU_PLAN_LAGS;
	case EMU_OP_BROADCAST:
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return EMU_PLAN_SIMULATED;
	default:
		return EMU_PLAN_IN_STEP;
	}
}

static void plan_all_gather(struct emu_plan *plan, const struct emu_situation *situation,
			    int64_t parts)
{
	int64_t rank = situation->op.rank, count = parts * (situation->op.ranks - 1);

	emu_plan_exchange(plan, situation,
			  (struct emu_exchange){ .out = { rank + 1, 0, count },
						 .in = { rank - 1, 0, count },
						 .window = parts,
						 .phases = 1 });
}

static void plan_all_to_all(struct emu_plan *plan, const struct emu_situation *situation)
{
	int64_t rank = situation->op.rank, count = situation->op.ranks - 1;

	emu_plan_exchange(plan, situation,
			  (struct emu_exchange){ .out = { rank + 1, 1, count },
						 .in = { rank - 1, -1, count },
						 .window = count,
						 .phases = 1 });
}

/* The peer posts its half when the real rank posts its own. */
static void plan_point_to_point(struct emu_plan *plan, const struct emu_situation *situation)
{
	const struct emu_op *op = &situation->op;
	struct emu_traffic traffic = { op->root, 0, 1 };
	struct emu_step step;

	if (op->kind == EMU_OP_SEND) {
		emu_plan_expect_sends(plan, traffic, (int64_t)op->bytes > situation->send_buffer);
		step = emu_plan_frames(plan, traffic, EMU_GLOO_RECV_READY, 0);
		step.length = (int64_t)op->bytes;
		if (situation->paths && !situation->packets)
			step.at_ns = situation->paths[op->root].latency_ns -
				     situation->link->settings.latency_ns;
	} else {
		step = emu_plan_answer(plan, traffic,
				       emu_on_start(emu_plan_expect_recvs(plan, traffic), 0), 0);
		step.waits[0].delay_ns = situation->host_ns;
	}
	emu_plan_add(plan, step);
}

static void choose_planner(struct emu_plan *plan, const struct emu_situation *situation)
{
	const struct emu_op *op = &situation->op;

	if (plan->kind == EMU_PLAN_SIMULATED)
		emu_plan_simulated(plan, situation);
	else if (op->kind == EMU_OP_ALL_REDUCE || op->kind == EMU_OP_REDUCE)
		emu_plan_ring(plan, situation);
	else if (op->kind == EMU_OP_ALL_GATHER || op->kind == EMU_OP_ALL_GATHER_V)
		plan_all_gather(plan, situation, op->kind == EMU_OP_ALL_GATHER ? 2 : 1);
	else if (op->kind == EMU_OP_ALL_TO_ALL)
		plan_all_to_all(plan, situation);
	else if (op->kind == EMU_OP_BARRIER)
		emu_plan_barrier(plan, situation);
	else
		plan_point_to_point(plan, situation);
}

/* The latency that the real rank's link charges, on the way to the farthest peer that it meets. */
static int64_t charged_latency(const struct emu_schedule *schedule,
			       const struct emu_situation *situation)
{
	int64_t latency = situation->link->settings.latency_ns;

	for (uint32_t i = 0; i < schedule->nr_inputs && situation->packets; i++) {
		const struct emu_input *input = &schedule->inputs[i];

		for (uint32_t k = 0; k < (input->peer_stride ? input->count : 1); k++) {
			uint32_t peer = (input->peer + k) % schedule->nr_peers;

			latency = emu_max(latency, situation->paths[peer].latency_ns);
		}
	}
	return latency;
}

/* Of each message, if every rank sends as much as it receives; otherwise 0. */
static int64_t exchanged_bytes(const struct emu_op *op)
{
	if (emu_op_paired(op) || emu_gloo_op_silent(op))
		return 0;
	if (op->kind == EMU_OP_ALL_REDUCE || op->kind == EMU_OP_REDUCE)
		return emu_ring_of(op).length;
	return (int64_t)op->bytes / op->ranks / (op->kind == EMU_OP_ALL_GATHER ? 2 : 1);
}

/* Ranks that move in step go at the pace of the worst link, where each message is a round trip. */
static void add_detour(struct emu_schedule *schedule, const struct emu_situation *situation)
{
	struct emu_path worst = situation->paths[0];

	for (uint32_t rank = 1; rank < situation->op.ranks; rank++)
		emu_path_worsen(&worst, situation->paths[rank]);
	if (worst.rate_bits_per_s < situation->link->settings.rate_bits_per_s)
		schedule->detour_bits_per_s =
			emu_fabric_duplex_rate(situation->link, worst.rate_bits_per_s,
					       exchanged_bytes(&situation->op), 2, EMU_GLOO_HEADER);
	schedule->detour_ns = 2 * (worst.latency_ns - charged_latency(schedule, situation));
}

int emu_gloo_plan(const struct emu_situation *situation, struct emu_plan *plan)
{
	int err;

	*plan = (struct emu_plan){ .schedule.nr_peers = situation->op.ranks };
	if (!emu_gloo_op_valid(&situation->op))
		return -EINVAL;
	plan->kind = emu_gloo_plan_kind(&situation->op);
	if (!emu_gloo_op_silent(&situation->op))
		choose_planner(plan, situation);
	err = plan->error;
	if (!err && situation->paths && plan->kind != EMU_PLAN_SIMULATED)
		add_detour(&plan->schedule, situation);
	if (!err && emu_schedule_fault(&plan->schedule))
		err = -E2BIG;
	if (err)
		emu_plan_free(plan);
	return err;
}

void emu_plan_free(struct emu_plan *plan)
{
	free(plan->schedule.inputs);
	free(plan->schedule.steps);
	emu_outcome_free(&plan->outcome);
	*plan = (struct emu_plan){};
}
