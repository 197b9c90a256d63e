// SPDX-License-Identifier: MIT
#include "libemu/nccl/relay.h"

#include "libemu/fabric.h"

/* NCCL has this many messages' room for each connection, in front of the socket's. */
#define SLOTS 8

struct parcel {
	struct emu_message message;
	struct emu_hop *hop;
	uint32_t index;
};

void emu_stage_init(struct emu_stage *stage, const struct emu_link_model *model, int64_t host_ns)
{
	*stage = (struct emu_stage){ .model = model, .host_ns = host_ns };
	emu_list_init(&stage->relays);
	emu_list_init(&stage->hops);
	for (int i = 0; i < EMU_NCCL_MAX_NODES; i++)
		emu_link_init(&stage->nodes[i].link);
}

void emu_stage_free(struct emu_stage *stage)
{
	emu_list_for_each(struct emu_relay, relay, &stage->relays, all)
		free(relay);
	emu_list_for_each(struct emu_hop, hop, &stage->hops, all) {
		free(hop->times);
		free(hop);
	}
}

static void *allocate(struct emu_stage *stage, size_t count, size_t size)
{
	void *memory = stage->failed ? NULL : calloc(count, size);

	stage->failed = !memory;
	return memory;
}

struct emu_relay *emu_stage_relay(struct emu_stage *stage, uint32_t node,
				  const struct emu_lane *lane)
{
	struct emu_relay *relay = allocate(stage, 1, sizeof(*relay));

	if (!relay)
		return NULL;
	*relay = (struct emu_relay){ .stage = stage, .node = &stage->nodes[node], .lane = lane };
	emu_list_append(&stage->relays, &relay->all);
	return relay;
}

struct emu_hop *emu_stage_hop(struct emu_stage *stage, struct emu_relay *from, struct emu_relay *to)
{
	struct emu_hop *hop = allocate(stage, 1, sizeof(*hop));

	if (!hop)
		return NULL;
	*hop = (struct emu_hop){ .from = from, .to = to, .next = from->outputs };
	emu_link_init(&hop->idle);
	emu_flow_init(&hop->flow, &stage->timeline, stage->model, &from->node->link,
		      to ? &to->node->link : &hop->idle);
	from->outputs = hop;
	if (to)
		to->inputs[to->inputs[0] != NULL] = hop;
	emu_list_append(&stage->hops, &hop->all);
	return hop;
}

struct emu_hop *emu_stage_twin(struct emu_stage *stage, struct emu_relay *like,
			       struct emu_relay *to)
{
	struct emu_hop *hop = emu_stage_hop(stage, like, to);

	if (hop)
		hop->flow.from = &hop->idle;
	return hop;
}

void emu_stage_watch(struct emu_stage *stage, struct emu_hop *hop)
{
	if (hop && !hop->times)
		hop->times = allocate(stage, hop->from->lane->count, sizeof(*hop->times));
}

static bool may_pass(const struct emu_relay *relay)
{
	const struct emu_lane_message *message = &relay->lane->messages[relay->passed];

	if (relay->passed == relay->lane->count || emu_event_pending(&relay->start) ||
	    (relay->behind && relay->behind->passed < message->task_start))
		return false;
	for (int i = 0; i < 2; i++)
		if (relay->inputs[i] && relay->inputs[i]->delivered <= relay->passed)
			return false;
	for (const struct emu_hop *hop = relay->outputs; hop; hop = hop->next)
		if (hop->unsent >= EMU_STOCK_SEND_BUFFER + (int64_t)SLOTS * message->bytes)
			return false;
	return true;
}

static void parcel_arrived(struct emu_message *message, int64_t time);

static void send_on(struct emu_hop *hop, uint32_t index, int64_t time)
{
	struct parcel *parcel = allocate(hop->from->stage, 1, sizeof(*parcel));
	int64_t bytes = hop->from->lane->messages[index].bytes;

	if (!parcel)
		return;
	*parcel = (struct parcel){ .message.arrived = parcel_arrived, .hop = hop, .index = index };
	hop->unsent += bytes;
	if (hop->times)
		hop->times[index].left = time + hop->delay_ns;
	emu_flow_send(&hop->flow, &parcel->message, EMU_NCCL_HEADER + bytes, time);
}

static void pass(struct emu_relay *relay, int64_t time)
{
	for (; relay; relay = relay->ahead) {
		for (; may_pass(relay); relay->passed++) {
			for (struct emu_hop *hop = relay->outputs; hop; hop = hop->next)
				send_on(hop, relay->passed, time);
			relay->node->end = emu_max(relay->node->end, time);
		}
	}
}

static void parcel_read(struct emu_event *event)
{
	struct parcel *parcel = emu_container_of(event, struct parcel, message.event);
	struct emu_hop *hop = parcel->hop;
	int64_t time = event->time;

	free(parcel);
	hop->delivered++;
	pass(hop->to, time);
}

static void parcel_arrived(struct emu_message *message, int64_t time)
{
	struct parcel *parcel = emu_container_of(message, struct parcel, message);
	struct emu_hop *hop = parcel->hop;
	struct emu_stage *stage = hop->from->stage;

	hop->unsent -= hop->from->lane->messages[parcel->index].bytes;
	if (hop->times)
		hop->times[parcel->index].arrived = time + hop->delay_ns;
	message->event.fire = parcel_read;
	emu_timeline_alarm(&stage->timeline, &message->event,
			   time + hop->delay_ns + stage->host_ns);
	pass(hop->from, time);
}

static void relay_starts(struct emu_event *event)
{
	pass(emu_container_of(event, struct emu_relay, start), event->time);
}

void emu_stage_play(struct emu_stage *stage)
{
	if (stage->failed)
		return;
	emu_list_for_each(struct emu_relay, relay, &stage->relays, all) {
		relay->node->end = relay->node->start;
		relay->start.fire = relay_starts;
		emu_timeline_alarm(&stage->timeline, &relay->start, relay->node->start);
	}
	emu_timeline_run(&stage->timeline, EMU_NEVER);
}
