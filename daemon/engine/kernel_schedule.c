// SPDX-License-Identifier: MIT
/* Formats and schedules as netlink attributes. */
#include "daemon/engine/kernel.h"

#define MAX_STEP_BYTES 256

static void put_field(struct nl_msg *message, int type, struct emu_field field)
{
	struct nlattr *nest;

	if (!field.width)
		return;
	nest = nla_nest_start(message, type | NLA_F_NESTED);
	nla_put_u8(message, TRAINEMU_A_FIELD_OFFSET, field.offset);
	nla_put_u8(message, TRAINEMU_A_FIELD_WIDTH, field.width);
	nla_nest_end(message, nest);
}

void kernel_put_format(struct nl_msg *message, const struct emu_frame_format *format)
{
	struct nlattr *nest = nla_nest_start(message, TRAINEMU_A_FORMAT | NLA_F_NESTED);

	nla_put_u32(message, TRAINEMU_A_FORMAT_HEADER_BYTES, format->header_bytes);
	nla_put_u32(message, TRAINEMU_A_FORMAT_PAYLOAD_TYPES, format->payload_types);
	nla_put_u32(message, TRAINEMU_A_FORMAT_KEPT_TYPES, format->kept_types);
	nla_put_u32(message, TRAINEMU_A_FORMAT_THIN_FROM, format->thin_from);
	if (format->bare_from)
		nla_put_u32(message, TRAINEMU_A_FORMAT_BARE_FROM, format->bare_from);
	put_field(message, TRAINEMU_A_FORMAT_TYPE, format->type);
	put_field(message, TRAINEMU_A_FORMAT_KEY, format->key);
	put_field(message, TRAINEMU_A_FORMAT_LENGTH, format->length);
	put_field(message, TRAINEMU_A_FORMAT_TOTAL, format->total);
	nla_nest_end(message, nest);
}

void kernel_put_model(struct nl_msg *message, const struct emu_link_settings *link)
{
	nla_put_u32(message, TRAINEMU_A_MSS, link->mss);
	nla_put_u64(message, TRAINEMU_A_RATE, link->rate_bits_per_s);
	nla_put_u64(message, TRAINEMU_A_LATENCY, link->latency_ns);
	nla_put_u32(message, TRAINEMU_A_BURST, link->burst_bytes);
	nla_put_s32(message, TRAINEMU_A_OVERHEAD, link->overhead);
	nla_put_u32(message, TRAINEMU_A_WINDOW, link->window_bytes);
	if (link->slow_start)
		nla_put_flag(message, TRAINEMU_A_SLOW_START);
}

static void put_wait(struct nl_msg *message, int type, const struct emu_wait *wait)
{
	struct nlattr *nest;

	if (wait->edge == EMU_EDGE_NONE)
		return;
	nest = nla_nest_start(message, type | NLA_F_NESTED);
	nla_put_u32(message, TRAINEMU_A_WAIT_EDGE, wait->edge);
	nla_put_u32(message, TRAINEMU_A_WAIT_INPUT, wait->input);
	nla_put_u32(message, TRAINEMU_A_WAIT_FIRST, wait->first);
	nla_put_s32(message, TRAINEMU_A_WAIT_STRIDE, wait->stride);
	nla_put_s64(message, TRAINEMU_A_WAIT_DELAY, wait->delay_ns);
	nla_nest_end(message, nest);
}

/* Opens an input or a step with what both have. */
static struct nlattr *start_frames(struct nl_msg *message, int type, const struct emu_input *frames)
{
	struct nlattr *nest = nla_nest_start(message, type | NLA_F_NESTED);

	nla_put_u32(message, TRAINEMU_A_FRAMES_PEER, frames->peer);
	nla_put_u32(message, TRAINEMU_A_FRAMES_PEER_STRIDE, frames->peer_stride);
	nla_put_u32(message, TRAINEMU_A_FRAMES_COUNT, frames->count);
	nla_put_u32(message, TRAINEMU_A_FRAMES_TYPE, frames->type);
	nla_put_u32(message, TRAINEMU_A_FRAMES_FLAGS, frames->flags);
	return nest;
}

static void put_step(struct nl_msg *message, const struct emu_step *step)
{
	const struct emu_input frames = { step->peer, (uint32_t)step->peer_stride, step->count,
					  step->type, step->flags };
	struct nlattr *nest = start_frames(message, TRAINEMU_A_STEP, &frames);

	nla_put_u32(message, TRAINEMU_A_FRAMES_AFTER, step->after);
	nla_put_s64(message, TRAINEMU_A_FRAMES_LENGTH, step->length);
	nla_put_s64(message, TRAINEMU_A_FRAMES_AT, step->at_ns);
	nla_put_s64(message, TRAINEMU_A_FRAMES_TRANSIT, step->transit_ns);
	put_wait(message, TRAINEMU_A_FRAMES_WAIT, &step->waits[0]);
	put_wait(message, TRAINEMU_A_FRAMES_SECOND_WAIT, &step->waits[1]);
	nla_nest_end(message, nest);
}

int kernel_load(struct engine *engine, uint32_t id, const struct emu_schedule *schedule)
{
	struct kernel_engine *kernel = kernel_of(engine);
	struct nl_msg *message = netlink_command(&kernel->netlink, TRAINEMU_CMD_SCHEDULE_NEW);

	nla_put_u32(message, TRAINEMU_A_SCHEDULE, id);
	nla_put_u32(message, TRAINEMU_A_COUNT, schedule->nr_peers);
	nla_put_u32(message, TRAINEMU_A_NR_INPUTS, schedule->nr_inputs);
	nla_put_u32(message, TRAINEMU_A_NR_STEPS, schedule->nr_steps);
	nla_put_u64(message, TRAINEMU_A_RATE, schedule->detour_bits_per_s);
	nla_put_u64(message, TRAINEMU_A_LATENCY, schedule->detour_ns);
	if (schedule->port)
		nla_put_u32(message, TRAINEMU_A_PORT, schedule->port);
	if (schedule->link.rate_bits_per_s) {
		struct nlattr *nest = nla_nest_start(message, TRAINEMU_A_MODEL | NLA_F_NESTED);

		kernel_put_model(message, &schedule->link);
		nla_nest_end(message, nest);
	}
	for (uint64_t i = 0; i < (uint64_t)schedule->nr_inputs + schedule->nr_steps; i++) {
		if (nlmsg_hdr(message)->nlmsg_len > NETLINK_MESSAGE_BYTES - MAX_STEP_BYTES) {
			int err = kernel_request(kernel, message);

			if (err)
				return err;
			message = netlink_command(&kernel->netlink, TRAINEMU_CMD_SCHEDULE_ADD);
		}
		if (i < schedule->nr_inputs)
			nla_nest_end(message,
				     start_frames(message, TRAINEMU_A_INPUT, &schedule->inputs[i]));
		else
			put_step(message, &schedule->steps[i - schedule->nr_inputs]);
	}
	return kernel_request(kernel, message);
}
