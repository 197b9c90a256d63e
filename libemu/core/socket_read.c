// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Cuts what the real rank writes into frames. */
#include "libemu/core/stepper_private.h"

#define MIN_HOLD_BYTES 65536
#define HOLD_SLICES 64

static bool behind_nic(const struct emu_socket *socket)
{
	return socket->group->stepper->mode == EMU_MODE_PACKET;
}

static void stamp_end(struct emu_frame *frame, int64_t time)
{
	if (frame->stamp->edge == EMU_EDGE_END)
		return;
	if (frame->kept) {
		frame->stamp->payload = frame->payload;
		frame->payload = NULL;
	}
	emu_run_stamp_end(frame->run, frame->stamp, time);
}

void emu_frame_settle(struct emu_frame *frame)
{
	if (!frame->run || !frame->ended)
		return;
	/* The modelled link does not wait for the socket, unless the bytes themselves count. */
	if (!frame->kept && !behind_nic(frame->socket))
		stamp_end(frame, frame->end);
	if (frame->moved < frame->bytes)
		return;
	stamp_end(frame, emu_max(frame->end, frame->moved_at));
	if (!behind_nic(frame->socket))
		emu_tally(&frame->run->stats.stall_ns, emu_max(frame->moved_at - frame->end, 0));
	emu_frame_finish(frame);
}

static void reached_peer(struct emu_message *message, int64_t time)
{
	struct emu_frame *frame = emu_container_of(message, struct emu_frame, message);

	frame->ended = true;
	frame->end = time;
	emu_frame_settle(frame);
}

void emu_socket_sunk(struct emu_socket *socket, int64_t bytes, int64_t now)
{
	struct emu_frame *frame = socket->reading;

	frame->moved += bytes;
	frame->moved_at = now;
	if (frame->moved < frame->bytes)
		return;
	socket->reading = NULL;
	emu_frame_settle(frame);
}

/* A bare frame takes its time on the link, but only its header crosses the socket. */
static int64_t bytes_with_header(const struct emu_frame *frame)
{
	const struct emu_frame_format *format = &frame->socket->group->format;
	bool bare = format->bare_from && frame->bytes - format->header_bytes >= format->bare_from;

	return bare ? frame->bytes : format->header_bytes;
}

/* The whole frame goes on the link when its header is seen: its sender has it all at hand. */
static int take_header(struct emu_socket *socket, int64_t time)
{
	struct emu_header header;
	struct emu_frame *frame;
	int err;

	socket->header_bytes = 0;
	err = emu_header_decode(&socket->group->format, socket->header, &header);
	if (err)
		return err;
	frame = emu_frame_create(socket, &socket->sent, &header, time);
	if (!frame)
		return -ENOMEM;
	frame->kept = socket->group->format.kept_types >> header.type & 1;
	frame->message.arrived = reached_peer;
	if (behind_nic(socket))
		reached_peer(&frame->message, time);
	else
		emu_flow_send(&socket->from_real, &frame->message, frame->bytes, time);
	err = emu_group_take(socket->group, frame);
	socket->reading = frame;
	emu_socket_sunk(socket, bytes_with_header(frame), time);
	return err;
}

uint32_t emu_socket_header_left(const struct emu_socket *socket)
{
	return socket->reading ? 0 : socket->group->format.header_bytes - socket->header_bytes;
}

int emu_socket_feed(struct emu_socket *socket, const uint8_t *bytes, size_t length, int64_t time)
{
	int err = 0;

	emu_timeline_run(&socket->group->stepper->timeline, time);
	while (length && !err) {
		struct emu_frame *frame = socket->reading;
		int64_t wanted =
			frame ? frame->bytes - frame->moved : emu_socket_header_left(socket);
		int64_t taken = emu_min(wanted, (int64_t)length);

		if (frame) {
			emu_socket_sunk(socket, taken, time);
		} else {
			memcpy(socket->header + socket->header_bytes, bytes, taken);
			socket->header_bytes += taken;
			if (taken == wanted)
				err = take_header(socket, time);
		}
		bytes += taken;
		length -= taken;
	}
	return err;
}

int64_t emu_socket_sinkable(struct emu_socket *socket, int64_t now)
{
	struct emu_stepper *stepper = socket->group->stepper;
	struct emu_frame *frame = socket->reading;
	int64_t slice, allowed;

	if (!frame)
		return 0;
	if (!frame->held)
		return frame->bytes - frame->moved;

	/* Two slices ahead of the link, so that the next header is seen before its turn comes. */
	emu_timeline_run(&stepper->timeline, now);
	slice = emu_max(frame->bytes / HOLD_SLICES, MIN_HOLD_BYTES);
	allowed = frame->bytes - emu_max(frame->message.left - 2 * slice, 0);
	if (allowed == frame->bytes || allowed - frame->moved >= slice / 2)
		return allowed - frame->moved;
	emu_timeline_alarm(&stepper->timeline, &socket->resume,
			   now + emu_link_time(socket->from_real.model, slice));
	return -EAGAIN;
}

bool emu_socket_holds(const struct emu_socket *socket)
{
	return socket->reading && socket->reading->held;
}

void **emu_socket_kept(struct emu_socket *socket)
{
	return socket->reading && socket->reading->kept ? &socket->reading->payload : NULL;
}

/*
 * Waking once for a whole payload is cheaper than waking for each packet. Linux also widens the
 * window to fit, so the sender transmits on its own time and not within the engine's reads. Behind
 * a NIC the window has to be a real receiver's.
 */
int emu_socket_low_water(const struct emu_socket *socket, int64_t sinkable)
{
	if (sinkable <= EMU_HELD_WINDOW || emu_socket_holds(socket) || behind_nic(socket))
		return 1;
	return (int)emu_min(sinkable, EMU_TURN_BYTES);
}
