// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The bytes on one socket: cut into frames on the way in, and released on time on the way out. */
#include "libemu/core/stepper_private.h"

/* A shorter payload costs the real rank less to read at once than to wake twice for. */
#define MIN_EARLY_BODY 16384
#define MIN_HOLD_BYTES 65536
#define HOLD_SLICES 64

static void wake(struct emu_socket *socket)
{
	if (socket->owner)
		socket->group->stepper->ops->wake(socket->owner);
}

static void resume(struct emu_event *event)
{
	wake(emu_container_of(event, struct emu_socket, resume));
}

struct emu_socket *emu_socket_create(struct emu_group *group, uint32_t peer)
{
	struct emu_socket *socket = emu_alloc(1, sizeof(*socket));
	struct emu_stepper *stepper = group->stepper;

	if (!socket)
		return NULL;
	socket->group = group;
	socket->peer = peer;
	socket->resume.fire = resume;
	emu_flow_init(&socket->from_real, &stepper->timeline, &stepper->model, &stepper->link,
		      NULL);
	emu_flow_init(&socket->to_real, &stepper->timeline, &stepper->model, NULL, &stepper->link);
	emu_list_init(&socket->sent);
	emu_list_init(&socket->due);
	return socket;
}

static struct emu_frame *frame_create(struct emu_socket *socket, struct emu_list *list,
				      const struct emu_header *header, int64_t time)
{
	const struct emu_frame_format *format = &socket->group->format;
	struct emu_frame *frame = emu_alloc(1, sizeof(*frame));

	if (!frame)
		return NULL;
	frame->socket = socket;
	frame->header = *header;
	frame->bytes = format->header_bytes + emu_header_payload(format, header);
	frame->start = time;
	emu_list_init(&frame->log);
	emu_list_append(list, &frame->node);
	return frame;
}

static void frame_destroy(struct emu_frame *frame)
{
	emu_message_cancel(&frame->message);
	emu_list_remove(&frame->log);
	emu_list_remove(&frame->node);
	emu_free(frame);
}

static void frame_finish(struct emu_frame *frame)
{
	int64_t end = emu_max(frame->end, frame->moved_at);
	struct emu_run *run = frame->run;

	frame_destroy(frame);
	emu_run_frame_done(run, end);
}

void emu_socket_destroy(struct emu_socket *socket)
{
	emu_list_for_each(struct emu_frame, frame, &socket->sent, node)
		frame_destroy(frame);
	emu_list_for_each(struct emu_frame, frame, &socket->due, node)
		frame_destroy(frame);
	emu_flow_cancel(&socket->from_real);
	emu_flow_cancel(&socket->to_real);
	emu_event_cancel(&socket->resume);
	emu_free(socket);
}

/* From the real rank */

void emu_frame_settle(struct emu_frame *frame)
{
	if (!frame->run || !frame->ended || frame->moved < frame->bytes)
		return;
	frame->run->stats.stall_ns += emu_max(frame->moved_at - frame->end, 0);
	frame_finish(frame);
}

static void reached_peer(struct emu_message *message, int64_t time)
{
	struct emu_frame *frame = emu_container_of(message, struct emu_frame, message);

	frame->ended = true;
	frame->end = time;
	if (frame->run)
		emu_run_stamp_end(frame->run, frame->stamp, time);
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
	frame = frame_create(socket, &socket->sent, &header, time);
	if (!frame)
		return -ENOMEM;
	frame->message.arrived = reached_peer;
	emu_flow_send(&socket->from_real, &frame->message, frame->bytes, time);
	err = emu_group_take(socket->group, frame);
	socket->reading = frame;
	emu_socket_sunk(socket, socket->group->format.header_bytes, time);
	return err;
}

int emu_socket_feed(struct emu_socket *socket, const uint8_t *bytes, size_t length, int64_t time)
{
	uint32_t whole = socket->group->format.header_bytes;
	int err = 0;

	emu_timeline_run(&socket->group->stepper->timeline, time);
	while (length && !err) {
		struct emu_frame *frame = socket->reading;
		int64_t wanted = frame ? frame->bytes - frame->moved : whole - socket->header_bytes;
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
			   now + emu_link_time(&stepper->model, slice));
	return -EAGAIN;
}

bool emu_socket_holds(const struct emu_socket *socket)
{
	return socket->reading && socket->reading->held;
}

/* To the real rank */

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
	wake(frame->socket);
}

static void reached_real_rank(struct emu_message *message, int64_t time)
{
	struct emu_frame *frame = emu_container_of(message, struct emu_frame, message);

	frame->end = emu_max(frame->end, time);
	message->event.fire = fall_due;
	emu_timeline_alarm(message->flow->timeline, &message->event, frame->end);
}

int emu_socket_emit(struct emu_socket *socket, struct emu_run *run, const struct emu_header *header,
		    int64_t time, int64_t not_before)
{
	struct emu_frame *frame = frame_create(socket, &socket->due, header, time);

	if (!frame)
		return -ENOMEM;
	/* On a socket, no frame overtakes another. */
	if (frame->node.prev != &socket->due)
		not_before =
			emu_max(not_before,
				emu_container_of(frame->node.prev, struct emu_frame, node)->end);
	frame->run = run;
	frame->end = not_before;
	frame->message.arrived = reached_real_rank;
	emu_flow_send(&socket->to_real, &frame->message, frame->bytes, time);
	if (early_bytes(frame))
		wake(socket);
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
	output->zeros = allowed - output->header_bytes - thinned_bytes(frame);
	output->more = frame->ended && next_is_ready(frame);
	if (allowed && output->header_bytes) {
		emu_header_encode(format, &frame->header, output->header);
		memmove(output->header, output->header + frame->moved, output->header_bytes);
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
		since = emu_max(since, stepper->link.egress);
	stepper->lost_until = now;
	return emu_max(now - since, 0);
}

void emu_socket_wrote(struct emu_socket *socket, int64_t bytes, int64_t now)
{
	struct emu_frame *frame = emu_container_of(socket->due.next, struct emu_frame, node);
	struct emu_run *run = frame->run;
	int64_t overdue;

	if (frame->moved + bytes >= socket->group->format.header_bytes)
		bytes += thinned_bytes(frame);
	frame->moved += bytes;
	frame->moved_at = now;
	run->stats.received += bytes;
	if (frame->moved < frame->bytes)
		return;

	overdue = time_lost(frame, now);
	if (frame->stalled)
		run->stats.stall_ns += overdue;
	else
		run->stats.late_ns += overdue;
	run->last_written = now;
	frame_finish(frame);
}
