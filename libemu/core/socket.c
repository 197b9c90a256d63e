// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One socket, and the lives of its frames. */
#include "libemu/core/stepper_private.h"

#define MAX_SPARE_FRAMES 16

void emu_socket_wake(struct emu_socket *socket)
{
	if (socket->owner)
		socket->group->stepper->ops->wake(socket->owner);
}

static void resume(struct emu_event *event)
{
	emu_socket_wake(emu_container_of(event, struct emu_socket, resume));
}

struct emu_socket *emu_socket_create(struct emu_group *group, uint32_t peer)
{
	struct emu_stepper *stepper = group->stepper;
	struct emu_link *link = &stepper->ports[0].link;
	struct emu_socket *socket = emu_alloc(&stepper->budget, 1, sizeof(*socket));

	if (!socket)
		return NULL;
	socket->group = group;
	socket->peer = peer;
	socket->resume.fire = resume;
	emu_flow_init(&socket->from_real, &stepper->timeline, &stepper->model, link, NULL);
	emu_flow_init(&socket->to_real, &stepper->timeline, &stepper->model, NULL, link);
	emu_list_init(&socket->sent);
	emu_list_init(&socket->due);
	return socket;
}

void emu_socket_route(struct emu_socket *socket, const struct emu_script *script)
{
	struct emu_stepper *stepper = socket->group->stepper;
	struct emu_link *link = &stepper->ports[script->schedule.port].link;
	const struct emu_link_model *model = &stepper->model;

	/* The script may be gone before the socket's next frame. */
	if (script->schedule.link.rate_bits_per_s) {
		socket->model = script->model;
		model = &socket->model;
	}
	socket->from_real.model = model;
	socket->from_real.from = link;
	socket->to_real.model = model;
	socket->to_real.to = link;
}

static struct emu_frame *frame_alloc(struct emu_stepper *stepper)
{
	struct emu_frame *frame = emu_list_first(&stepper->spare_frames, struct emu_frame, node);

	if (!frame)
		return emu_alloc(&stepper->budget, 1, sizeof(*frame));
	emu_list_remove(&frame->node);
	stepper->nr_spare_frames--;
	return memset(frame, 0, sizeof(*frame));
}

static void frame_free(struct emu_stepper *stepper, struct emu_frame *frame)
{
	if (stepper->nr_spare_frames == MAX_SPARE_FRAMES) {
		emu_free(frame);
		return;
	}
	emu_list_append(&stepper->spare_frames, &frame->node);
	stepper->nr_spare_frames++;
}

void emu_frames_trim(struct emu_stepper *stepper)
{
	emu_list_for_each(struct emu_frame, frame, &stepper->spare_frames, node)
		emu_free(frame);
	emu_list_init(&stepper->spare_frames);
	stepper->nr_spare_frames = 0;
}

struct emu_frame *emu_frame_create(struct emu_socket *socket, struct emu_list *list,
				   const struct emu_header *header, int64_t time)
{
	const struct emu_frame_format *format = &socket->group->format;
	struct emu_frame *frame = frame_alloc(socket->group->stepper);

	if (!frame)
		return NULL;
	frame->socket = socket;
	frame->header = *header;
	frame->bytes = format->header_bytes + emu_header_payload(format, header);
	frame->start = time;
	emu_list_init(&frame->message.node);
	emu_list_init(&frame->log);
	emu_list_append(list, &frame->node);
	return frame;
}

static void frame_destroy(struct emu_frame *frame)
{
	if (frame->payload)
		frame->socket->group->stepper->ops->discard(frame->payload);
	emu_message_cancel(&frame->message);
	emu_list_remove(&frame->log);
	emu_list_remove(&frame->node);
	frame_free(frame->socket->group->stepper, frame);
}

void emu_frame_finish(struct emu_frame *frame)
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
