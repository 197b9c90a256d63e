// SPDX-License-Identifier: MIT
#include "libemu/gloo/simulate.h"

#include "libemu/gloo/rank.h"

/* Past this many packets they are made larger, but a message keeps enough to share links fairly. */
#define PACKET_BUDGET 200000
#define MIN_PACKETS_PER_MESSAGE 128

struct node {
	struct emu_gloo_rank gloo;
	struct simulation *simulation;
	struct emu_link link;
	struct emu_event start;
	struct emu_list routes;
};

/* One direction of a connection. */
struct route {
	struct route *next_in_bucket;
	struct emu_list node;
	uint32_t from, to;
	struct emu_flow flow;
	struct emu_gloo_pair pair;
	struct emu_link_model models[]; /* of its two ends, if ranks have paths */
};

enum cargo {
	CARGO_FRAME,
	CARGO_OVERFLOW, /* the part of DATA that did not fit the sender's socket buffer */
	CARGO_LEFTOVER,
};

struct parcel {
	struct emu_message message;
	struct simulation *simulation;
	struct route *route;
	enum cargo cargo;
	enum emu_gloo_opcode opcode;
	int64_t bytes, sent;
};

struct simulation {
	const struct emu_situation *situation;
	struct emu_sighting *sightings;
	struct emu_outcome *outcome;
	struct emu_link_model model;
	struct emu_timeline timeline;
	struct node *nodes;
	struct route **buckets;
	size_t nr_buckets, leftover_room;
	int64_t *ends;
	int64_t first_leftover, last_arrival;
	uint32_t finished;
	int error;
};

static void model_end(const struct simulation *sim, struct emu_link_model *model,
		      int64_t bits_per_s, int64_t latency_ns)
{
	struct emu_link_settings settings = sim->model.settings;

	settings.rate_bits_per_s = bits_per_s;
	settings.latency_ns = latency_ns;
	emu_link_model_init(model, &settings);
	model->quantum = sim->model.quantum;
}

/* Each end of a route has its own rate, and the farther one sets the latency. */
static void model_route(const struct simulation *sim, struct route *route)
{
	const struct emu_path *from = &sim->situation->paths[route->from];
	const struct emu_path *to = &sim->situation->paths[route->to];
	int64_t latency = emu_max(from->latency_ns, to->latency_ns);

	model_end(sim, &route->models[0], from->rate_bits_per_s, latency);
	model_end(sim, &route->models[1], to->rate_bits_per_s, latency);
	route->flow.model = &route->models[0];
	route->flow.to_model = &route->models[1];
}

static struct route *find_route(struct simulation *sim, uint32_t from, uint32_t to)
{
	struct route **bucket = &sim->buckets[((size_t)from * 40503 + to) % sim->nr_buckets];
	size_t nr_models = sim->situation->paths ? 2 : 0;
	struct route *route = *bucket;

	while (route && (route->from != from || route->to != to))
		route = route->next_in_bucket;
	if (route)
		return route;

	route = calloc(1, sizeof(*route) + nr_models * sizeof(*route->models));
	if (!route) {
		sim->error = -ENOMEM;
		return NULL;
	}
	route->from = from;
	route->to = to;
	emu_flow_init(&route->flow, &sim->timeline, &sim->model, &sim->nodes[from].link,
		      &sim->nodes[to].link);
	if (nr_models)
		model_route(sim, route);
	emu_list_append(&sim->nodes[from].routes, &route->node);
	route->next_in_bucket = *bucket;
	*bucket = route;
	return route;
}

static void unpack(struct emu_event *event)
{
	struct parcel *parcel = emu_container_of(event, struct parcel, message.event);
	struct node *nodes = parcel->simulation->nodes;
	const struct route *route = parcel->route;

	if (parcel->cargo == CARGO_FRAME)
		emu_gloo_rank_receive(&nodes[route->to].gloo, route->from, parcel->opcode,
				      event->time);
	else if (parcel->cargo == CARGO_OVERFLOW)
		emu_gloo_rank_sent(&nodes[route->from].gloo, event->time);
	free(parcel);
}

static void arrived(struct emu_message *message, int64_t time)
{
	struct parcel *parcel = emu_container_of(message, struct parcel, message);
	struct simulation *sim = parcel->simulation;

	if (sim->sightings && parcel->route->to == sim->situation->op.rank &&
	    parcel->cargo == CARGO_FRAME) {
		struct emu_sighting *sighting = &sim->sightings[parcel->route->from];

		if (parcel->opcode == EMU_GLOO_DATA)
			sighting->transit_ns = time - parcel->sent;
		else
			sighting->posted_ns = parcel->sent;
	}
	sim->last_arrival = time;
	message->event.fire = unpack;
	emu_timeline_quiet(&sim->timeline, &message->event, time + sim->situation->host_ns);
}

static void depart(struct emu_event *event)
{
	struct parcel *parcel = emu_container_of(event, struct parcel, message.event);

	emu_flow_send(&parcel->route->flow, &parcel->message, parcel->bytes, event->time);
}

static void ship(struct simulation *sim, uint32_t from, uint32_t to, struct parcel contents)
{
	struct route *route = find_route(sim, from, to);
	struct parcel *parcel = route ? malloc(sizeof(*parcel)) : NULL;

	if (!parcel) {
		sim->error = -ENOMEM;
		return;
	}
	*parcel = contents;
	parcel->simulation = sim;
	parcel->route = route;
	parcel->message.arrived = arrived;
	parcel->message.event.fire = depart;
	if (parcel->cargo == CARGO_LEFTOVER)
		emu_timeline_quiet(&sim->timeline, &parcel->message.event, parcel->sent);
	else
		emu_flow_send(&route->flow, &parcel->message, parcel->bytes, parcel->sent);
}

static struct simulation *simulation_of(struct emu_gloo_rank *rank)
{
	return emu_container_of(rank, struct node, gloo)->simulation;
}

static struct emu_gloo_pair *rank_pair(struct emu_gloo_rank *rank, uint32_t peer)
{
	struct route *route = find_route(simulation_of(rank), rank->rank, peer);

	return route ? &route->pair : NULL;
}

static bool rank_emit(struct emu_gloo_rank *rank, uint32_t peer, enum emu_gloo_opcode opcode,
		      int64_t length, int64_t time)
{
	struct simulation *sim = simulation_of(rank);
	int64_t payload = opcode == EMU_GLOO_DATA ? length : 0;
	int64_t overflow = emu_max(payload - sim->situation->send_buffer, 0);

	if (overflow)
		ship(sim, rank->rank, peer,
		     (struct parcel){ .cargo = CARGO_OVERFLOW, .bytes = overflow, .sent = time });
	ship(sim, rank->rank, peer,
	     (struct parcel){ .opcode = opcode,
			      .bytes = EMU_GLOO_HEADER + payload - overflow,
			      .sent = time });
	return !overflow;
}

static void note_leftover(struct simulation *sim, const struct route *route, int64_t time)
{
	struct emu_leftover leftover = { route->from, route->to, emu_flow_backlog(&route->flow) };
	struct emu_outcome *outcome = sim->outcome;

	if (!leftover.bytes)
		return;
	if (outcome->nr_leftovers == sim->leftover_room) {
		size_t room = 2 * sim->leftover_room + 16;
		void *larger = reallocarray(outcome->leftovers, room, sizeof(leftover));

		if (!larger) {
			sim->error = -ENOMEM;
			return;
		}
		outcome->leftovers = larger;
		sim->leftover_room = room;
	}
	outcome->leftovers[outcome->nr_leftovers++] = leftover;
	sim->first_leftover = emu_min(sim->first_leftover, time);
}

static void rank_finished(struct emu_gloo_rank *rank, int64_t time)
{
	struct node *node = emu_container_of(rank, struct node, gloo);
	struct simulation *sim = node->simulation;

	sim->ends[rank->rank] = time;
	sim->finished++;
	emu_list_for_each(struct route, route, &node->routes, node)
		note_leftover(sim, route, time);
}

static void start_node(struct emu_event *event)
{
	emu_gloo_rank_start(&emu_container_of(event, struct node, start)->gloo, event->time);
}

static void coarsen(struct emu_link_model *model, const struct emu_op *op)
{
	int64_t message =
		(int64_t)(op->kind == EMU_OP_BROADCAST ? op->bytes : op->bytes / op->ranks);
	int64_t quantum =
		emu_min(message * op->ranks / PACKET_BUDGET, message / MIN_PACKETS_PER_MESSAGE);

	model->quantum = emu_max(quantum / model->offload * model->offload, model->quantum);
}

static void set_up(struct simulation *sim)
{
	static const struct emu_gloo_rank_ops ops = { rank_pair, rank_emit, rank_finished };
	const struct emu_situation *situation = sim->situation;

	for (uint32_t rank = 0; rank < situation->op.ranks; rank++) {
		struct node *node = &sim->nodes[rank];

		node->gloo =
			(struct emu_gloo_rank){ .ops = &ops, .op = &situation->op, .rank = rank };
		node->simulation = sim;
		node->start.fire = start_node;
		emu_link_init(&node->link);
		emu_list_init(&node->routes);
	}
	for (size_t i = 0; i < situation->nr_leftovers; i++) {
		const struct emu_leftover *leftover = &situation->leftovers[i];
		int64_t time = emu_situation_lag(situation, leftover->from) - situation->gap_ns;

		ship(sim, leftover->from, leftover->to,
		     (struct parcel){
			     .cargo = CARGO_LEFTOVER, .bytes = leftover->bytes, .sent = time });
	}
	for (uint32_t rank = 0; rank < situation->op.ranks; rank++)
		emu_timeline_quiet(&sim->timeline, &sim->nodes[rank].start,
				   emu_situation_lag(situation, rank));
}

int emu_gloo_simulate(const struct emu_situation *situation, struct emu_sighting *sightings,
		      struct emu_outcome *outcome)
{
	uint32_t ranks = situation->op.ranks;
	struct simulation sim = {
		.situation = situation,
		.sightings = sightings,
		.outcome = outcome,
		.model = *situation->link,
		.nodes = calloc(ranks, sizeof(*sim.nodes)),
		.nr_buckets = 4 * (size_t)ranks + 1,
		.buckets = calloc(4 * (size_t)ranks + 1, sizeof(struct route *)),
		.ends = calloc(ranks, sizeof(*sim.ends)),
		.first_leftover = EMU_NEVER,
		.error = -ENOMEM,
	};

	*outcome = (struct emu_outcome){};
	if (sim.nodes && sim.buckets && sim.ends) {
		sim.error = 0;
		coarsen(&sim.model, &situation->op);
		set_up(&sim);
		emu_timeline_run(&sim.timeline, INT64_MAX);
		for (uint32_t rank = 0; rank < ranks; rank++)
			emu_list_for_each(struct route, route, &sim.nodes[rank].routes, node)
				free(route);
	}
	free(sim.nodes);
	free(sim.buckets);
	if (sim.error || sim.finished < ranks) {
		free(sim.ends);
		emu_outcome_free(outcome);
		return sim.error ? sim.error : -EDEADLK;
	}
	outcome->drain_ns = emu_max(sim.last_arrival - sim.first_leftover, 0);
	emu_outcome_set(outcome, &situation->op, sim.ends);
	return 0;
}
