// SPDX-License-Identifier: GPL-2.0 OR MIT
#include "libemu/core/schedule.h"

static bool within(int64_t value, int64_t low, int64_t high)
{
	return value >= low && value <= high;
}

static const char *input_fault(const struct emu_schedule *schedule, const struct emu_input *input)
{
	if (input->peer >= schedule->nr_peers || input->peer_stride > 1)
		return "an input names a peer outside the group";
	if (!within(input->count, 1, input->peer_stride ? schedule->nr_peers : EMU_MAX_FRAMES))
		return "an input's count is out of range";
	if (input->type >= EMU_FRAME_TYPES || input->flags & ~(EMU_INPUT_HOLD | EMU_INPUT_KEEP))
		return "an input has an unknown type or flag";
	return NULL;
}

static const char *wait_fault(const struct emu_schedule *schedule, const struct emu_wait *wait,
			      int64_t count)
{
	int64_t last;

	if (wait->edge == EMU_EDGE_NONE)
		return NULL;
	if (wait->edge > EMU_EDGE_END || wait->input >= schedule->nr_inputs)
		return "a wait names an unknown edge or input";
	last = schedule->inputs[wait->input].count - 1;
	if (!within(wait->stride, -1, 1) || wait->first > last ||
	    !within(wait->first + (count - 1) * wait->stride, 0, last))
		return "a wait names a frame outside its input";
	if (!within(wait->delay_ns, 0, EMU_MAX_DELAY))
		return "a wait's delay is out of range";
	return NULL;
}

static const char *step_fault(const struct emu_schedule *schedule, uint32_t index)
{
	const struct emu_step *step = &schedule->steps[index];
	const char *fault = NULL;

	if (step->peer >= schedule->nr_peers || !within(step->peer_stride, -1, 1))
		return "a step names a peer outside the group";
	if (!within(step->count, 1, EMU_MAX_FRAMES) || !within(step->length, 0, EMU_MAX_LENGTH))
		return "a step's count or length is out of range";
	if (step->type >= EMU_FRAME_TYPES ||
	    step->flags & ~(EMU_STEP_ECHO_LENGTH | EMU_STEP_REFLECT))
		return "a step has an unknown type or flag";
	if (step->flags & EMU_STEP_ECHO_LENGTH && step->waits[0].edge == EMU_EDGE_NONE)
		return "a step echoes the length of no frame";
	if (step->flags & EMU_STEP_REFLECT &&
	    (!(step->flags & EMU_STEP_ECHO_LENGTH) || step->waits[0].edge != EMU_EDGE_END))
		return "a step reflects a frame without waiting for its end and echoing its length";
	if (step->after > index)
		return "a step comes after one that is not earlier";
	if (!within(step->at_ns, -EMU_MAX_DELAY, EMU_MAX_DELAY) ||
	    !within(step->transit_ns, 0, EMU_MAX_DELAY))
		return "a step's time is out of range";
	for (int i = 0; i < EMU_STEP_WAITS && !fault; i++)
		fault = wait_fault(schedule, &step->waits[i], step->count);
	return fault;
}

const char *emu_schedule_fault(const struct emu_schedule *schedule)
{
	uint64_t frames_in = 0, frames_out = 0;
	struct emu_link_model trial;
	const char *fault = NULL;

	if (!within(schedule->nr_peers, 1, EMU_MAX_PEERS) || schedule->nr_inputs > EMU_MAX_INPUTS ||
	    schedule->nr_steps > EMU_MAX_STEPS)
		return "too many peers, inputs or steps";
	if (schedule->detour_bits_per_s < 0 || !within(schedule->detour_ns, 0, EMU_MAX_DELAY))
		return "the detour is out of range";
	if (schedule->port >= EMU_MAX_PORTS ||
	    (schedule->link.rate_bits_per_s && emu_link_model_init(&trial, &schedule->link)))
		return "the port or its link is out of range";
	for (uint32_t i = 0; i < schedule->nr_inputs && !fault; i++) {
		fault = input_fault(schedule, &schedule->inputs[i]);
		frames_in += schedule->inputs[i].count;
	}
	for (uint32_t i = 0; i < schedule->nr_steps && !fault; i++) {
		fault = step_fault(schedule, i);
		frames_out += schedule->steps[i].count;
	}
	if (!fault && (frames_in > EMU_MAX_FRAMES || frames_out > EMU_MAX_FRAMES))
		return "too many frames";
	return fault;
}
