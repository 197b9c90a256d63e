// SPDX-License-Identifier: MIT
/* Gloo's three frames, as the inputs and steps of a schedule. */
#include "libemu/gloo/plan_private.h"

/* Room doubles at each power of two. False on failure. */
static bool append(void **array, uint32_t *count, const void *item, size_t size)
{
	if (!(*count & (*count - 1))) {
		void *larger = reallocarray(*array, *count ? 2 * (size_t)*count : 1, size);

		if (!larger)
			return false;
		*array = larger;
	}
	memcpy((char *)*array + (*count)++ * size, item, size);
	return true;
}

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
	void *inputs = schedule->inputs;

	if (!traffic.count)
		return 0;
	if (!append(&inputs, &schedule->nr_inputs, &input, sizeof(input)))
		plan->error = -ENOMEM;
	schedule->inputs = inputs;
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
	void *steps = schedule->steps;

	if (!step.count)
		return step.after;
	if (!append(&steps, &schedule->nr_steps, &step, sizeof(step)))
		plan->error = -ENOMEM;
	schedule->steps = steps;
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

/*
 * No host time is assumed here: a peer's DATA leaves when the real rank's does, so the peers are
 * exactly as quick as the real rank is, under whatever load it has.
 */
void emu_plan_mirror(struct emu_plan *plan, struct emu_traffic out, struct emu_traffic in)
{
	struct emu_wait posted = emu_on_start(emu_plan_expect_recvs(plan, in), 0);
	struct emu_send_inputs sends = emu_plan_expect_sends(plan, out, false);
	struct emu_step grant = emu_plan_frames(plan, out, EMU_GLOO_RECV_READY, 0), data;

	if (in.peer_stride < 0) {
		posted.first = (uint32_t)in.count - 1;
		posted.stride = -1;
	}
	data = emu_plan_answer(plan, in, posted, 0);
	data.waits[1] = emu_on_start(sends.data, 0);
	grant.flags = EMU_STEP_ECHO_LENGTH;
	grant.waits[0] = emu_on_start(sends.ready, 0);
	emu_plan_add(plan, grant);
	emu_plan_add(plan, data);
}
