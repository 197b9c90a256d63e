// SPDX-License-Identifier: MIT
/* Gloo's three frames, as the inputs and steps of a schedule. */
#include "libemu/array.h"
#include "libemu/gloo/plan_private.h"

/* A count that does not fit stays out of range, for emu_schedule_fault() to find. */
static uint32_t saturate(int64_t count)
{
	return (uint32_t)emu_min(count, UINT32_MAX);
}

static uint32_t expect(struct emu_plan *plan, struct emu_traffic traffic, uint32_t type,
		       uint32_t flags)
{
	struct emu_schedule *schedule = &plan->schedule;
	int64_t lowest = traffic.peer_stride < 0 ? traffic.peer - traffic.count + 1 : traffic.peer;
	struct emu_input input = { emu_wrap(lowest, schedule->nr_peers), traffic.peer_stride != 0,
				   saturate(traffic.count), type, flags };

	if (!traffic.count)
		return 0;
	if (!EMU_APPEND(schedule->inputs, schedule->nr_inputs, &input))
		plan->error = -ENOMEM;
	return schedule->nr_inputs - 1;
}

uint32_t emu_plan_expect_recvs(struct emu_plan *plan, struct emu_traffic traffic)
{
	return expect(plan, traffic, EMU_GLOO_RECV_READY, 0);
}

struct emu_send_inputs emu_plan_expect_sends(struct emu_plan *plan, struct emu_traffic traffic,
					     bool hold)
{
	struct emu_send_inputs inputs;

	inputs.ready = expect(plan, traffic, EMU_GLOO_SEND_READY, 0);
	inputs.data = expect(plan, traffic, EMU_GLOO_DATA, hold ? EMU_INPUT_HOLD : 0);
	return inputs;
}

struct emu_step emu_plan_frames(const struct emu_plan *plan, struct emu_traffic traffic,
				enum emu_gloo_opcode opcode, int64_t at_ns)
{
	return (struct emu_step){
		.peer = emu_wrap(traffic.peer, plan->schedule.nr_peers),
		.peer_stride = traffic.peer_stride,
		.count = saturate(traffic.count),
		.type = opcode,
		.at_ns = at_ns,
	};
}

uint32_t emu_plan_add(struct emu_plan *plan, struct emu_step step)
{
	struct emu_schedule *schedule = &plan->schedule;

	if (!step.count)
		return step.after;
	if (!EMU_APPEND(schedule->steps, schedule->nr_steps, &step))
		plan->error = -ENOMEM;
	return schedule->nr_steps;
}

struct emu_step emu_plan_answer(struct emu_plan *plan, struct emu_traffic traffic,
				struct emu_wait posted, int64_t at_ns)
{
	struct emu_step step = emu_plan_frames(plan, traffic, EMU_GLOO_SEND_READY, at_ns);

	step.flags = EMU_STEP_ECHO_LENGTH;
	step.waits[0] = posted;
	emu_plan_add(plan, step);
	step.type = EMU_GLOO_DATA;
	step.waits[0].edge = EMU_EDGE_END;
	return step;
}
