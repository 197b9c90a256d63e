// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Releases the bytes of the peers' frames on time. */
#include "libemu/core/stepper_private.h"

/* A shorter payload costs the real rank less to read at once than to wake twice for. */
#define MIN_EARLY_BODY 16384

/*
 * A long frame is written early but for its last byte. The real rank then copies it while it is
 * on the link, as it would on a cluster, and not after it has arrived.
 */
static int64_t early_bytes(const struct emu_frame *frame)
{
	return frame->bytes >= MIN_EARLY_BODY ? frame->bytes - 1 : 0;
}

/* They take their time on the link, but count as written with the header. */
static int64_t thinned_bytes(const struct emu_frame *frame)
{
	const struct emu_frame_format *format = &frame->socket->group->format;
	int64_t payload = frame->bytes - format->header_bytes;

	if (!format->thin_from || payload < format->thin_from ||
	    frame->moved >= format->header_bytes)
		return 0;
	return payload - 1;
}

static void fall_due(struct emu_event *event)
{
	struct emu_frame *frame = emu_container_of(event, struct emu_frame, message.event);

	frame->ended = true;
	frame->stalled = frame->moved < early_bytes(frame);
	emu_socket_wake(frame->socket);
}

static void reached_real_rank(struct emu_message *message, int64_t time)
{
	struct emu_frame *frame = emu_container_of(message, struct emu_frame, message);

	frame->end = emu_max(frame->end, time);
	if (frame->end == time) {
		fall_due(&message->event);
		return;
	}
	message->event.fire = fall_due;
	emu_timeline_alarm(frame->socket->to_real.timeline, &message->event, frame->end);
}

int emu_socket_emit(struct emu_socket *socket, struct emu_run *run, const struct emu_header *header,
		    void **payload, int64_t time, int64_t not_before)
{
	struct emu_frame *frame = emu_frame_create(socket, &socket->due, header, time);

	if (!frame)
		return -ENOMEM;
	/* On a socket, no frame overtakes another. */
	if (frame->node.prev != &socket->due)
		not_before =
			emu_max(not_before,
				emu_container_of(frame->node.prev, struct emu_frame, node)->end);
	frame->run = run;
	frame->end = not_before;
	frame->payload = *payload;
	*payload = NULL;
	frame->message.arrived = reached_real_rank;
	if (socket->group->stepper->mode == EMU_MODE_PACKET)
		reached_real_rank(&frame->message, time);
	else
		emu_flow_send(&socket->to_real, &frame->message, frame->bytes, time);
	if (early_bytes(frame))
		emu_socket_wake(socket);
	return 0;
}

static bool next_is_ready(const struct emu_frame *frame)
{
	const struct emu_frame *next = emu_container_of(frame->node.next, struct emu_frame, node);

	return frame->node.next != &frame->socket->due && (next->ended || early_bytes(next));
}

bool emu_socket_output(const struct emu_socket *socket, struct emu_output *output)
{
	const struct emu_frame *frame = emu_list_first(&socket->due, struct emu_frame, node);
	const struct emu_frame_format *format = &socket->group->format;
	int64_t allowed;

	if (!frame)
		return false;
	allowed = (frame->ended ? frame->bytes : early_bytes(frame)) - frame->moved;
	output->header_bytes = (uint32_t)emu_max(format->header_bytes - frame->moved, 0);
	output->body = allowed - output->header_bytes - thinned_bytes(frame);
	output->payload = frame->payload;
	output->offset = emu_max(frame->moved - format->header_bytes, 0);
	output->more = frame->ended && next_is_ready(frame);
	if (allowed && output->header_bytes) {
		emu_header_encode(format, &frame->header, output->header);
		if (frame->moved)
			memmove(output->header, output->header + frame->moved,
				output->header_bytes);
	}
	return allowed > 0;
}

/*
 * Nothing waited for a frame before the operation began. While the link is still sending, an answer
 * could not have left anyway; but after the last frame the real rank goes on to other work.
 */
static int64_t time_lost(const struct emu_frame *frame, int64_t now)
{
	const struct emu_run *run = frame->run;
	struct emu_stepper *stepper = run->group->stepper;
	int64_t since = emu_max(emu_max(frame->end, run->start.time), stepper->lost_until);

	if (run->frames_left > 1 && !frame->stalled)
		since = emu_max(since, frame->socket->from_real.from->egress);
	stepper->lost_until = now;
	return emu_max(now - since, 0);
}

static void account_delay(const struct emu_frame *frame, int64_t now)
{
	struct emu_run_stats *stats = &frame->run->stats;

	if (frame->socket->group->stepper->mode == EMU_MODE_MESSAGE)
		emu_tally(frame->stalled ? &stats->stall_ns : &stats->late_ns,
			  time_lost(frame, now));
	else if (!frame->socket->filled) /* or else it was the link that made it wait */
		emu_tally(&stats->late_ns, time_lost(frame, now));
}

void emu_socket_wrote(struct emu_socket *socket, int64_t bytes, int64_t now)
{
	struct emu_frame *frame = emu_container_of(socket->due.next, struct emu_frame, node);
	struct emu_run *run = frame->run;

	if (frame->moved + bytes >= socket->group->format.header_bytes)
		bytes += thinned_bytes(frame);
	frame->moved += bytes;
	frame->moved_at = now;
	emu_tally(&run->stats.received, bytes);
	if (frame->moved < frame->bytes)
		return;

	account_delay(frame, now);
	run->last_written = now;
	emu_frame_finish(frame);
	socket->filled &= !emu_list_empty(&socket->due);
}

void emu_socket_filled(struct emu_socket *socket)
{
	socket->filled = true;
}
