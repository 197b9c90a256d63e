// SPDX-License-Identifier: GPL-2.0 OR MIT
/* One started schedule: stamps the real rank's frames, and lets the peers' frames leave. */
#include "libemu/core/stepper_private.h"

/* A longer pause is compute or preemption, not the handling of a message. */
#define MAX_TURN_NS 2000000

static uint32_t cursor_index(const struct emu_cursor *cursor)
{
	return (uint32_t)(cursor - cursor->run->cursors);
}

static const struct emu_step *cursor_step(const struct emu_cursor *cursor)
{
	return &cursor->run->script->schedule.steps[cursor_index(cursor)];
}

static struct emu_stamp *awaited(const struct emu_cursor *cursor, const struct emu_wait *wait)
{
	const struct emu_run *run = cursor->run;
	int64_t frame = wait->first + (int64_t)cursor->done * wait->stride;

	return &run->stamps[run->script->first_stamp[wait->input] + frame];
}

static void park(struct emu_cursor *cursor, uint32_t *waiters)
{
	cursor->next_waiter = *waiters;
	*waiters = cursor_index(cursor) + 1;
}

/* Sets the time of the step's next frame, or parks the step on what it still waits for. */
static void advance(struct emu_cursor *cursor)
{
	const struct emu_step *step = cursor_step(cursor);
	struct emu_run *run = cursor->run;
	int64_t time = cursor->event.time;

	if (cursor->behind)
		return;
	if (step->after) {
		struct emu_cursor *earlier = &run->cursors[step->after - 1];

		if (earlier->done < cursor_step(earlier)->count) {
			park(cursor, &earlier->followers);
			return;
		}
		time = emu_max(time, earlier->event.time);
	}
	for (int i = 0; i < EMU_STEP_WAITS; i++) {
		const struct emu_wait *wait = &step->waits[i];
		struct emu_stamp *stamp;

		if (wait->edge == EMU_EDGE_NONE)
			continue;
		stamp = awaited(cursor, wait);
		if (stamp->edge < wait->edge) {
			park(cursor, &stamp->waiters);
			return;
		}
		time = emu_max(time, (wait->edge == EMU_EDGE_END ? stamp->end : stamp->start) +
					     wait->delay_ns);
	}
	emu_timeline_alarm(&run->group->stepper->timeline, &cursor->event, time);
}

static void release(struct emu_run *run, uint32_t *waiters)
{
	uint32_t next = *waiters;

	*waiters = 0;
	while (next) {
		struct emu_cursor *cursor = &run->cursors[next - 1];

		next = cursor->next_waiter;
		advance(cursor);
	}
}

static const struct emu_link_model *model_of(const struct emu_group *group,
					     const struct emu_script *script)
{
	return script->schedule.link.rate_bits_per_s ? &script->model : &group->stepper->model;
}

static bool has_payload(const struct emu_group *group, uint32_t type)
{
	return group->format.payload_types >> type & 1;
}

/* Counts a frame as sent. The real rank cannot return without the last, so that sets its time. */
static int64_t count_down(struct emu_run *run, uint32_t type)
{
	bool payload = has_payload(run->group, type);

	if (--run->unsent[payload] || payload != run->has_payloads || !run->start.finish)
		return EMU_LONG_AGO;
	return run->start.finish;
}

/* The earliest time at which the stepper may let a frame that leaves at @time end. */
static int64_t earliest_end(struct emu_run *run, const struct emu_header *header, int64_t time,
			    int64_t transit)
{
	const struct emu_schedule *schedule = &run->script->schedule;
	int64_t bytes = emu_header_payload(&run->group->format, header);
	struct emu_stepper *stepper = run->group->stepper;
	const struct emu_link_model *model = model_of(run->group, run->script);
	struct emu_port *port = &stepper->ports[schedule->port];
	int64_t end = time;

	if (!has_payload(run->group, header->type) ||
	    (!schedule->detour_bits_per_s && !schedule->detour_ns))
		return time + transit;
	if (schedule->detour_bits_per_s) {
		end = emu_max(port->detour_until, time - run->detour.burst_ns) +
		      emu_link_time(&run->detour, bytes);
		port->detour_until = emu_min(end, EMU_NEVER / 2);
		end = emu_max(port->detour_until, time);
	}
	if (stepper->mode == EMU_MODE_MESSAGE)
		end = emu_max(end, time + emu_link_time(model, bytes) - model->burst_ns) +
		      model->settings.latency_ns;
	return emu_max(end + schedule->detour_ns, time + transit);
}

/* Without a key, only their order on a socket tells whose frames are whose. */
static bool keeps_order(const struct emu_group *group, const struct emu_step *step)
{
	return !group->format.key.width && !step->peer_stride;
}

static void line_up(struct emu_cursor *cursor, struct emu_socket *socket)
{
	cursor->behind = socket->last && socket->last->run != cursor->run;
	if (cursor->behind)
		socket->last->successor = cursor;
	socket->last = cursor;
}

static void make_way(struct emu_cursor *cursor, struct emu_socket *socket)
{
	struct emu_cursor *next = cursor->successor;

	if (socket->last == cursor)
		socket->last = NULL;
	if (!next)
		return;
	next->behind = false;
	next->event.time = emu_max(next->event.time, cursor->event.time);
	advance(next);
}

static void leave(struct emu_event *event)
{
	struct emu_cursor *cursor = emu_container_of(event, struct emu_cursor, event);
	const struct emu_step *step = cursor_step(cursor);
	struct emu_run *run = cursor->run;
	struct emu_group *group = run->group;
	struct emu_header header = { step->type, run->start.key, step->length };
	int64_t peer = step->peer + (int64_t)cursor->done * step->peer_stride;
	struct emu_socket *socket = emu_group_socket(group, emu_wrap(peer, group->nr_peers));
	void *none = NULL, **payload = &none;
	int64_t not_before;

	if (step->flags & EMU_STEP_ECHO_LENGTH)
		header.length = awaited(cursor, &step->waits[0])->length;
	if (step->flags & EMU_STEP_REFLECT)
		payload = &awaited(cursor, &step->waits[0])->payload;
	not_before = emu_max(earliest_end(run, &header, event->time, step->transit_ns),
			     count_down(run, step->type));
	if (!socket || emu_socket_emit(socket, run, &header, payload, event->time, not_before)) {
		group->stepper->error = -ENOMEM;
		return;
	}
	if (++cursor->done < step->count) {
		advance(cursor);
		return;
	}
	release(run, &cursor->followers);
	make_way(cursor, socket);
}

static void run_free(struct emu_run *run)
{
	emu_free(run->stamps);
	emu_free(run->cursors);
	emu_free(run->claimed);
	emu_free(run);
}

static bool make_sockets(struct emu_group *group, const struct emu_schedule *schedule)
{
	for (uint32_t i = 0; i < schedule->nr_steps; i++)
		if (keeps_order(group, &schedule->steps[i]) &&
		    !emu_group_socket(group, schedule->steps[i].peer))
			return false;
	return true;
}

/* Where frames have keys, the peers use only sockets on which the real rank sends too. */
static bool route_sockets(struct emu_group *group, const struct emu_script *script)
{
	const struct emu_schedule *schedule = &script->schedule;

	group->routed |= schedule->port || schedule->link.rate_bits_per_s;
	if (!group->routed)
		return true;
	for (uint32_t i = 0; i < schedule->nr_steps; i++)
		if (keeps_order(group, &schedule->steps[i]))
			emu_socket_route(group->sockets[schedule->steps[i].peer], script);
	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		const struct emu_input *input = &schedule->inputs[i];

		for (uint32_t k = 0; k < (input->peer_stride ? input->count : 1); k++) {
			struct emu_socket *socket =
				emu_group_socket(group, (input->peer + k) % group->nr_peers);

			if (!socket)
				return false;
			emu_socket_route(socket, script);
			emu_platform_yield();
		}
	}
	return true;
}

struct emu_run *emu_run_create(struct emu_group *group, struct emu_script *script,
			       const struct emu_start *start)
{
	const struct emu_schedule *schedule = &script->schedule;
	struct emu_link_settings detour = model_of(group, script)->settings;
	struct emu_budget *budget = &group->stepper->budget;
	struct emu_run *run = emu_alloc(budget, 1, sizeof(*run));

	if (!run)
		return NULL;
	run->stamps = emu_alloc(budget, script->nr_stamps, sizeof(*run->stamps));
	run->cursors = emu_alloc(budget, schedule->nr_steps, sizeof(*run->cursors));
	run->claimed = emu_alloc(budget, schedule->nr_inputs, sizeof(*run->claimed));
	if (!run->stamps || !run->cursors || !run->claimed || !make_sockets(group, schedule) ||
	    !route_sockets(group, script)) {
		run_free(run);
		return NULL;
	}
	script->users++;
	run->script = script;
	run->group = group;
	run->start = *start;
	run->frames_left = script->nr_stamps;
	run->last_written = EMU_LONG_AGO;
	emu_list_append(&group->runs, &run->node);
	detour.rate_bits_per_s = schedule->detour_bits_per_s;
	if (detour.rate_bits_per_s)
		emu_link_model_init(&run->detour, &detour);

	for (uint32_t i = 0; i < schedule->nr_steps; i++) {
		struct emu_cursor *cursor = &run->cursors[i];

		cursor->run = run;
		cursor->event.fire = leave;
		cursor->event.time = start->origin + schedule->steps[i].at_ns;
		run->frames_left += schedule->steps[i].count;
		run->unsent[has_payload(group, schedule->steps[i].type)] +=
			schedule->steps[i].count;
		if (keeps_order(group, &schedule->steps[i]))
			line_up(cursor, group->sockets[schedule->steps[i].peer]);
		advance(cursor);
	}
	run->has_payloads = run->unsent[true];
	return run;
}

void emu_run_finish(struct emu_run *run)
{
	struct emu_stepper *stepper = run->group->stepper;

	for (uint32_t i = 0; i < run->script->schedule.nr_steps; i++)
		emu_event_cancel(&run->cursors[i].event);
	for (uint32_t i = 0; run->group->format.kept_types && i < run->script->nr_stamps; i++)
		if (run->stamps[i].payload)
			stepper->ops->discard(run->stamps[i].payload);
	emu_list_remove(&run->node);
	run->stats.complete = !run->frames_left;
	stepper->ops->finished(stepper->owner, run->start.cookie, &run->stats);
	emu_script_put(run->script);
	run_free(run);
}

void emu_run_frame_done(struct emu_run *run, int64_t end)
{
	run->stats.end = emu_max(run->stats.end, end);
	if (!--run->frames_left)
		emu_run_finish(run);
}

/* NULL unless input @index has room for a frame to @peer. */
static struct emu_stamp *vacancy(const struct emu_run *run, uint32_t index, uint32_t peer)
{
	const struct emu_input *input = &run->script->schedule.inputs[index];
	uint32_t frame = run->claimed[index];
	struct emu_stamp *stamp;

	if (input->peer_stride)
		frame = emu_wrap((int64_t)peer - input->peer, run->group->nr_peers);
	else if (peer != input->peer)
		return NULL;
	if (frame >= input->count)
		return NULL;
	stamp = &run->stamps[run->script->first_stamp[index] + frame];
	return stamp->edge == EMU_EDGE_NONE ? stamp : NULL;
}

static void measure_turn(struct emu_run *run, int64_t answered)
{
	/* Behind a NIC, the time until the answer is mostly the link's. */
	if (answered <= run->last_written || run->group->stepper->mode == EMU_MODE_PACKET)
		return;
	if (answered < run->last_written + MAX_TURN_NS) {
		run->stats.turn_ns += answered - run->last_written;
		run->stats.turns++;
	}
	run->last_written = EMU_LONG_AGO;
}

bool emu_run_claim(struct emu_run *run, struct emu_frame *frame)
{
	const struct emu_schedule *schedule = &run->script->schedule;

	if (frame->header.key != run->start.key)
		return false;
	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		struct emu_stamp *stamp;

		if (schedule->inputs[i].type != frame->header.type)
			continue;
		stamp = vacancy(run, i, frame->socket->peer);
		if (!stamp)
			continue;
		frame->run = run;
		frame->stamp = stamp;
		frame->held = schedule->inputs[i].flags & EMU_INPUT_HOLD &&
			      run->group->stepper->mode == EMU_MODE_MESSAGE;
		frame->kept &= !!(schedule->inputs[i].flags & EMU_INPUT_KEEP);
		run->claimed[i]++;
		emu_tally(&run->stats.sent, frame->bytes);
		measure_turn(run, frame->start);
		stamp->edge = EMU_EDGE_START;
		stamp->start = frame->start;
		stamp->length = frame->header.length;
		release(run, &stamp->waiters);
		return true;
	}
	return false;
}

void emu_run_stamp_end(struct emu_run *run, struct emu_stamp *stamp, int64_t time)
{
	stamp->edge = EMU_EDGE_END;
	stamp->end = time;
	release(run, &stamp->waiters);
}

void emu_run_state(const struct emu_run *run, struct emu_run_state *state)
{
	const struct emu_schedule *schedule = &run->script->schedule;

	*state = (struct emu_run_state){ .frames_left = run->frames_left };
	if (emu_timeline_next_alarm(&run->group->stepper->timeline) != EMU_NEVER)
		return;
	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		const struct emu_input *input = &schedule->inputs[i];
		const struct emu_stamp *stamps = &run->stamps[run->script->first_stamp[i]];

		for (uint32_t k = 0; k < input->count; k++) {
			if (stamps[k].edge != EMU_EDGE_NONE)
				continue;
			state->awaits_real_rank = true;
			state->peer = (input->peer + k * input->peer_stride) % schedule->nr_peers;
			state->type = input->type;
			return;
		}
	}
}
