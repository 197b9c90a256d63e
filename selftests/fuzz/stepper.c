// SPDX-License-Identifier: MIT
/*
 * The validator and the stepper, which the kernel compiles too. An input is a link, a framing and
 * an engine's calls. After those, a real rank that has kept to the schedules must see them end.
 */
#include "libemu/core/stepper.h"
#include "libemu/gloo/wire.h"
#include "libemu/nccl/wire.h"
#include "selftests/fuzz/fuzz.h"

#define MAX_PEERS 8
#define MAX_ROWS 12 /* of inputs, and of steps */
#define MAX_RUNS 8
#define MAX_EVENTS 3000
#define MAX_ROUNDS 400
#define MAX_FRAMES 200		       /* that the real rank sends for a run */
#define END_OF_TIME (INT64_C(1) << 60) /* 36 years after a boot */

enum call {
	LOAD,
	START,	/* and leave the real rank's part to later calls */
	PLAY,	/* start, and send all that the schedule expects */
	HEADER, /* the next three are the real rank's own ideas */
	FEED,
	SINK,
	WRITE,
	SLEEP,
	TUNE,
	QUERY,
	CALLS,
};

struct engine {
	struct reader input;
	struct emu_stepper stepper;
	struct emu_frame_format format;
	struct emu_group *group;
	struct emu_socket *sockets[MAX_PEERS];
	uint32_t nr_peers;
	int64_t now;

	struct emu_input inputs[MAX_ROWS];
	struct emu_step steps[MAX_ROWS];
	struct emu_schedule schedule;
	struct emu_script *script;

	uint64_t started, finished, complete;
	int64_t sent, received; /* as the runs that have finished counted them */
	int64_t fed, written;
	bool strayed; /* from the schedules, so that they need not end */
	bool broken;  /* an engine would hang up */
};

static void wake(void *owner)
{
	MUST(owner);
}

static void finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	struct engine *engine = owner;

	MUST(cookie < engine->started && !(engine->finished >> cookie & 1));
	MUST(stats->late_ns >= 0 && stats->stall_ns >= 0 && stats->turn_ns >= 0);
	engine->finished |= 1u << cookie;
	engine->complete += stats->complete;
	engine->sent += stats->sent;
	engine->received += stats->received;
}

static struct emu_link_settings take_link(struct reader *input)
{
	struct emu_link_settings link;

	link.rate_bits_per_s = take_number(input);
	link.latency_ns = take_number(input);
	link.burst_bytes = take_number(input);
	link.mss = take_number(input);
	link.overhead = take_number(input);
	link.window_bytes = take_number(input);
	link.slow_start = take_below(input, 2);
	return link;
}

static struct emu_frame_format take_format(struct reader *input)
{
	struct emu_frame_format format;
	struct emu_field *fields[] = { &format.type, &format.key, &format.length, &format.total };

	format.header_bytes = take_number(input);
	format.payload_types = take_number(input);
	format.kept_types = take_number(input);
	format.thin_from = take_number(input);
	format.bare_from = take_number(input);
	for (size_t i = 0; i < EMU_LENGTH(fields); i++) {
		fields[i]->offset = take_number(input);
		fields[i]->width = take_number(input);
	}
	return format;
}

static void take_step(struct reader *input, struct emu_step *step)
{
	step->peer = take_number(input);
	step->peer_stride = (int32_t)take_number(input);
	step->count = take_number(input);
	step->type = take_number(input);
	step->flags = take_number(input);
	step->after = take_number(input);
	step->length = take_number(input);
	step->at_ns = take_number(input);
	step->transit_ns = take_number(input);
	for (struct emu_wait *wait = step->waits; wait < step->waits + EMU_STEP_WAITS; wait++) {
		wait->edge = take_number(input);
		wait->input = take_number(input);
		wait->first = take_number(input);
		wait->stride = (int32_t)take_number(input);
		wait->delay_ns = take_number(input);
	}
}

static void load(struct engine *engine)
{
	struct emu_schedule *schedule = &engine->schedule;
	struct reader *input = &engine->input;
	int err;

	*schedule = (struct emu_schedule){ .inputs = engine->inputs, .steps = engine->steps };
	schedule->nr_peers = take_number(input);
	schedule->nr_inputs = take_below(input, MAX_ROWS + 1);
	schedule->nr_steps = take_below(input, MAX_ROWS + 1);
	schedule->detour_bits_per_s = take_number(input);
	schedule->detour_ns = take_number(input);
	schedule->port = take_number(input);
	schedule->link = take_link(input);
	for (struct emu_input *row = engine->inputs; row < engine->inputs + schedule->nr_inputs;
	     row++) {
		row->peer = take_number(input);
		row->peer_stride = take_number(input);
		row->count = take_number(input);
		row->type = take_number(input);
		row->flags = take_number(input);
	}
	for (uint32_t i = 0; i < schedule->nr_steps; i++)
		take_step(input, &engine->steps[i]);
	if (engine->script)
		emu_script_put(engine->script);
	engine->script = NULL;
	err = emu_script_load(&engine->stepper, schedule, &engine->script);
	MUST((err == -EINVAL) == !!emu_schedule_fault(schedule));
}

static bool is_spent(const struct engine *engine)
{
	return engine->broken || engine->stepper.error ||
	       engine->stepper.timeline.added > MAX_EVENTS;
}

static void sleep_until(struct engine *engine, int64_t time)
{
	engine->now = emu_max(engine->now, emu_min(time, END_OF_TIME));
	emu_timeline_run(&engine->stepper.timeline, engine->now);
}

static void feed(struct engine *engine, struct emu_socket *socket, const void *bytes, size_t length)
{
	engine->broken |= emu_socket_feed(socket, bytes, length, engine->now) != 0;
}

/* Returns whether it took any. */
static bool sink(struct engine *engine, struct emu_socket *socket, int64_t most)
{
	int64_t sinkable = emu_socket_sinkable(socket, engine->now);
	void **kept = emu_socket_kept(socket);

	MUST(sinkable >= 0 || (sinkable == -EAGAIN && emu_socket_holds(socket)));
	MUST(emu_socket_low_water(socket, sinkable) <= emu_max(sinkable, 1));
	MUST(!sinkable == !!emu_socket_header_left(socket));
	if (sinkable <= 0 || most <= 0)
		return false;
	if (kept && !*kept)
		*kept = calloc(1, sizeof(int64_t));
	if (kept && *kept)
		*(int64_t *)*kept += emu_min(sinkable, most);
	emu_socket_sunk(socket, emu_min(sinkable, most), engine->now);
	return true;
}

/* Likewise. */
static bool write_out(struct engine *engine, struct emu_socket *socket, int64_t most)
{
	struct emu_output output;
	int64_t bytes;

	if (!emu_socket_output(socket, &output) || most <= 0)
		return false;
	bytes = output.header_bytes + output.body;
	MUST(bytes > 0 && output.body >= 0 && output.header_bytes <= engine->format.header_bytes);
	/* An engine would read beyond what it has kept. */
	MUST(!output.payload || output.offset + output.body <= *(int64_t *)output.payload);
	if (most < bytes)
		emu_socket_filled(socket);
	engine->written += emu_min(bytes, most);
	emu_socket_wrote(socket, emu_min(bytes, most), engine->now);
	return true;
}

/* Returns whether the framing can say all of @header. */
static bool send_header(struct engine *engine, struct emu_socket *socket, struct emu_header header)
{
	uint8_t bytes[EMU_MAX_HEADER];
	struct emu_header read = {};

	emu_header_encode(&engine->format, &header, bytes);
	feed(engine, socket, bytes, emu_socket_header_left(socket));
	if (emu_header_decode(&engine->format, bytes, &read))
		return false;
	engine->fed += engine->format.header_bytes + emu_header_payload(&engine->format, &read);
	return read.type == header.type && read.key == header.key;
}

static void send_frame(struct engine *engine, struct emu_socket *socket, struct emu_header header)
{
	for (int round = 0;
	     !emu_socket_header_left(socket) && round < MAX_ROUNDS && !is_spent(engine); round++)
		if (!sink(engine, socket, INT64_MAX))
			sleep_until(engine, emu_timeline_next_alarm(&engine->stepper.timeline));
	engine->strayed |= is_spent(engine) || !emu_socket_header_left(socket) ||
			   !send_header(engine, socket, header);
}

static void send_inputs(struct engine *engine, uint64_t key)
{
	int64_t length = (int64_t)take_below(&engine->input, EMU_MAX_LENGTH + 1);
	int left = MAX_FRAMES;

	for (uint32_t i = 0; i < engine->schedule.nr_inputs; i++) {
		const struct emu_input *row = &engine->inputs[i];

		for (uint32_t k = 0; k < row->count && !engine->strayed; k++) {
			send_frame(engine,
				   engine->sockets[(row->peer + k * row->peer_stride) %
						   engine->nr_peers],
				   (struct emu_header){ row->type, key, length });
			engine->strayed |= !--left;
		}
	}
}

static void start(struct engine *engine, bool plays)
{
	struct emu_start start = { .cookie = engine->started };

	start.key = take_number(&engine->input);
	start.time = take_number(&engine->input);
	start.origin = take_number(&engine->input);
	start.finish = take_number(&engine->input);
	if (!engine->script || engine->started == MAX_RUNS)
		return;
	engine->started++;
	if (emu_group_start(engine->group, engine->script, &start))
		engine->started--;
	else if (plays)
		send_inputs(engine, start.key);
	else
		engine->strayed = true;
}

static void stray(struct engine *engine, struct emu_socket *socket, enum call call)
{
	struct reader *input = &engine->input;
	struct emu_header header;
	struct bytes bytes;

	engine->strayed = true;
	if (call == HEADER) {
		header.type = take_below(input, EMU_FRAME_TYPES);
		header.key = take_number(input);
		header.length = (int64_t)take_below(input, 2 * EMU_MAX_LENGTH);
		send_header(engine, socket, header);
		return;
	}
	bytes = take_bytes(input);
	if (engine->format.kept_types)
		bytes.length = emu_min((int64_t)bytes.length, emu_socket_header_left(socket));
	feed(engine, socket, bytes.data, bytes.length);
}

static void make_call(struct engine *engine, enum call call)
{
	struct reader *input = &engine->input;
	struct emu_socket *socket = engine->sockets[take_below(input, engine->nr_peers)];
	struct emu_link_settings link;
	struct emu_run_state state;

	if (call == LOAD) {
		load(engine);
	} else if (call == START || call == PLAY) {
		start(engine, call == PLAY);
	} else if (call == HEADER || call == FEED) {
		stray(engine, socket, call);
	} else if (call == SINK) {
		sink(engine, socket, take_number(input));
	} else if (call == WRITE) {
		write_out(engine, socket, take_number(input));
	} else if (call == SLEEP) {
		sleep_until(engine, engine->now + (int64_t)take_below(input, END_OF_TIME));
	} else if (call == TUNE) {
		link = take_link(input);
		emu_stepper_tune(&engine->stepper, &link, engine->now);
	} else if (!emu_group_query(engine->group, take_number(input), &state)) {
		MUST(state.frames_left > 0 && state.peer < engine->nr_peers);
	}
}

/* Returns whether nothing more will happen. It wakes only for alarms, as an engine does. */
static bool drain(struct engine *engine)
{
	for (int round = 0; round < MAX_ROUNDS && !is_spent(engine); round++) {
		bool moved = false;
		int64_t next;

		for (uint32_t peer = 0; peer < engine->nr_peers; peer++) {
			moved |= sink(engine, engine->sockets[peer], INT64_MAX);
			moved |= write_out(engine, engine->sockets[peer], INT64_MAX);
		}
		next = emu_timeline_next_alarm(&engine->stepper.timeline);
		if (!moved && next > END_OF_TIME)
			return !engine->stepper.timeline.alarms && !is_spent(engine);
		if (!moved)
			sleep_until(engine, next);
	}
	return false;
}

static bool play(struct engine *engine)
{
	for (uint32_t peer = 0; peer < engine->nr_peers; peer++)
		if (emu_group_attach(engine->group, peer, engine, &engine->sockets[peer]))
			return false;
	while (engine->input.rest.length && !engine->input.exhausted && !is_spent(engine))
		make_call(engine, take_below(&engine->input, CALLS));
	if (!drain(engine))
		return false;
	if (!engine->strayed) {
		MUST(engine->complete == engine->started && engine->sent == engine->fed);
		MUST(engine->format.thin_from ? engine->received >= engine->written :
						engine->received == engine->written);
	}
	return engine->started && engine->complete == engine->started;
}

static bool run(struct bytes input)
{
	static const struct emu_stepper_ops ops = { wake, finished, free };
	struct engine engine = { .input.rest = input };
	struct emu_link_settings link = take_link(&engine.input);
	bool ended;

	engine.format = take_format(&engine.input);
	engine.nr_peers = take_below(&engine.input, MAX_PEERS + 1);
	if (emu_stepper_init(&engine.stepper, &ops, &engine, &link))
		return false;
	engine.stepper.mode = take_below(&engine.input, 2);
	engine.stepper.budget.limit = take_below(&engine.input, 1 << 20);
	engine.stepper.timeline.limit = 1 + take_below(&engine.input, 256);
	if (emu_group_open(&engine.stepper, engine.nr_peers, &engine.format, &engine.group))
		return false;
	ended = play(&engine);
	emu_group_close(engine.group);
	if (engine.script)
		emu_script_put(engine.script);
	MUST(engine.finished == (1u << engine.started) - 1 && !engine.stepper.budget.used);
	MUST(!engine.stepper.timeline.alarms && !engine.stepper.timeline.quiet);
	return ended;
}

/* Three peers answer two frames each, and then all send a frame of their own. Twice over. */
static void sow_one(const struct emu_frame_format *format, enum emu_mode mode, int64_t length)
{
	const struct emu_field *fields[] = { &format->type, &format->key, &format->length,
					     &format->total };
	int type = format->type.width ? EMU_GLOO_DATA : 0, key = format->key.width ? 7 : 0;
	bool keeps = format->kept_types, routed = length % 2;
	struct buffer seed = {};

	PUT_NUMBERS(&seed, 1000000000, 50000, 0, 1448, 90, 1 << 20, true);
	PUT_NUMBERS(&seed, format->header_bytes, format->payload_types, format->kept_types,
		    format->thin_from, format->bare_from);
	for (size_t i = 0; i < EMU_LENGTH(fields); i++)
		PUT_NUMBERS(&seed, fields[i]->offset, fields[i]->width);
	PUT_NUMBERS(&seed, 3, mode, 500000, 200);
	PUT_NUMBERS(&seed, LOAD, 0, 3, 2, 2, routed ? 500000000 : 0, routed, routed);
	PUT_NUMBERS(&seed, routed ? 2000000000 : 0, 100, 200000, 200, 10, 0, false);
	PUT_NUMBERS(&seed, 1, 0, 2, type, keeps ? EMU_INPUT_KEEP : EMU_INPUT_HOLD, 0, 1, 3, type,
		    0);
	PUT_NUMBERS(&seed, 1, 0, 2, type, EMU_STEP_ECHO_LENGTH | keeps * EMU_STEP_REFLECT, 0, 0, 0,
		    0);
	PUT_NUMBERS(&seed, EMU_EDGE_END, 0, 0, 1, 100, EMU_EDGE_START, 1, 2, 0, 0);
	PUT_NUMBERS(&seed, 2, -1, 3, type, 0, 1, length, 5, 5, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0);
	PUT_NUMBERS(&seed, PLAY, 0, key, 0, 0, 0, length, QUERY, 0, 0, SINK, 2, 10, SLEEP, 0,
		    200000);
	PUT_NUMBERS(&seed, PLAY, 0, key, 9, 9, 90000000, length, WRITE, 1, 3);
	PUT_NUMBERS(&seed, TUNE, 0, 2000000000, 1000, 30000, 1448, 0, 0, false);
	if (length < 1000) {
		PUT_NUMBERS(&seed, SINK, 1, 1000, HEADER, 1, type, key, 0, START, 0, key, 0, 0, 0);
		for (int peer = 0; peer < 5; peer++)
			PUT_NUMBERS(&seed, SINK, peer, 1000, HEADER, peer, type, key, 0);
		PUT_NUMBERS(&seed, FEED, 0, 0);
	}
	fuzz_seed(&seed);
}

static void sow(void)
{
	struct emu_frame_format formats[] = { emu_gloo_format, emu_gloo_format, emu_nccl_format,
					      emu_nccl_format };

	formats[1].kept_types = formats[1].payload_types;
	formats[3].thin_from = formats[3].bare_from = 64;
	for (size_t i = 0; i < EMU_LENGTH(formats); i++) {
		for (enum emu_mode mode = 0; mode <= EMU_MODE_PACKET; mode++) {
			sow_one(&formats[i], mode, 100);
			sow_one(&formats[i], mode, 300001);
		}
	}
}

const struct fuzz_target fuzz_stepper = { "stepper", run, sow, .max_bytes = 1024,
					  .mutants = 20000 };
