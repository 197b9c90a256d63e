// SPDX-License-Identifier: MIT
#include "libemu/gloo/rehearse.h"

#include "libemu/gloo/rank.h"

/* The rank's end of a socket. */
struct endpoint {
	struct stage *stage;
	struct emu_socket *socket;
	struct emu_list woken;
	struct emu_gloo_pair pair;
	struct emu_header header; /* of the frame being read */
	int64_t unread;
};

/* A frame that the rank has read, and will act on after the host's delay. */
struct inbox_item {
	struct emu_list node;
	int64_t time;
	uint32_t peer, opcode;
};

struct stage {
	struct emu_gloo_rank rank;
	const struct emu_situation *situation;
	struct emu_rehearsal *result;
	struct emu_stepper stepper;
	struct endpoint *endpoints;
	struct emu_group *group;
	struct emu_list woken, inbox;
	int error;
};

static struct emu_gloo_pair *rank_pair(struct emu_gloo_rank *rank, uint32_t peer)
{
	return &emu_container_of(rank, struct stage, rank)->endpoints[peer].pair;
}

static void wake(void *owner)
{
	struct endpoint *endpoint = owner;

	if (emu_list_empty(&endpoint->woken))
		emu_list_append(&endpoint->stage->woken, &endpoint->woken);
}

static int connect_to(struct stage *stage, uint32_t peer)
{
	struct endpoint *endpoint = &stage->endpoints[peer];

	if (endpoint->stage)
		return 0;
	endpoint->stage = stage;
	emu_list_init(&endpoint->woken);
	return emu_group_attach(stage->group, peer, endpoint, &endpoint->socket);
}

static int connect_inputs(struct stage *stage, const struct emu_schedule *schedule)
{
	int err = 0;

	for (uint32_t i = 0; i < schedule->nr_inputs; i++) {
		const struct emu_input *input = &schedule->inputs[i];

		for (uint32_t k = 0; k < (input->peer_stride ? input->count : 1) && !err; k++)
			err = connect_to(stage, (input->peer + k) % schedule->nr_peers);
	}
	return err;
}

static bool rank_emit(struct emu_gloo_rank *rank, uint32_t peer, enum emu_gloo_opcode opcode,
		      int64_t length, int64_t time)
{
	struct stage *stage = emu_container_of(rank, struct stage, rank);
	const struct endpoint *endpoint = &stage->endpoints[peer];
	uint8_t bytes[EMU_GLOO_HEADER];

	emu_header_encode(&emu_gloo_format, &(struct emu_header){ opcode, 0, length }, bytes);
	if (!stage->error)
		stage->error = connect_to(stage, peer);
	if (!stage->error)
		stage->error = emu_socket_feed(endpoint->socket, bytes, sizeof(bytes), time);
	if (!stage->error && opcode == EMU_GLOO_DATA && length)
		emu_socket_sunk(endpoint->socket, length, time);
	return true;
}

static void rank_finished(struct emu_gloo_rank *rank, int64_t time)
{
	emu_container_of(rank, struct stage, rank)->result->end_ns = time;
}

static void run_finished(void *owner, uint64_t cookie, const struct emu_run_stats *stats)
{
	(void)cookie;
	((struct stage *)owner)->result->stats = *stats;
}

static void read_socket(struct stage *stage, struct endpoint *endpoint, int64_t now)
{
	struct emu_output output;

	while (emu_socket_output(endpoint->socket, &output)) {
		struct inbox_item *item;

		if (output.header_bytes) {
			emu_header_decode(&emu_gloo_format, output.header, &endpoint->header);
			endpoint->unread = emu_header_payload(&emu_gloo_format, &endpoint->header);
		}
		endpoint->unread -= output.body;
		emu_socket_wrote(endpoint->socket, output.header_bytes + output.body, now);
		if (endpoint->unread)
			continue;
		item = malloc(sizeof(*item));
		if (!item) {
			stage->error = -ENOMEM;
			return;
		}
		item->time = now + stage->situation->host_ns;
		item->peer = (uint32_t)(endpoint - stage->endpoints);
		item->opcode = endpoint->header.type;
		emu_list_append(&stage->inbox, &item->node);
	}
}

static void play(struct stage *stage)
{
	struct emu_timeline *timeline = &stage->stepper.timeline;
	int64_t now = 0;

	emu_gloo_rank_start(&stage->rank, now);
	while (now < EMU_NEVER) {
		struct inbox_item *item;

		emu_timeline_run(timeline, now);
		emu_list_for_each(struct endpoint, endpoint, &stage->woken, woken) {
			emu_list_remove(&endpoint->woken);
			read_socket(stage, endpoint, now);
		}
		item = emu_list_first(&stage->inbox, struct inbox_item, node);
		if (item && item->time <= now) {
			emu_list_remove(&item->node);
			emu_gloo_rank_receive(&stage->rank, item->peer, item->opcode, now);
			free(item);
		} else {
			now = emu_min(emu_timeline_next_alarm(timeline),
				      item ? item->time : EMU_NEVER);
		}
	}
}

static int perform(struct stage *stage, const struct emu_schedule *schedule)
{
	struct emu_script *script;
	int err = emu_script_load(&stage->stepper, schedule, &script);

	if (err)
		return err;
	err = connect_inputs(stage, schedule);
	if (!err)
		err = emu_group_start(stage->group, script, &(struct emu_start){ 0 });
	emu_script_put(script);
	if (err)
		return err;
	play(stage);
	if (stage->error || stage->stepper.error)
		return stage->error ? stage->error : stage->stepper.error;
	return stage->rank.running || !stage->result->stats.complete ? -EDEADLK : 0;
}

int emu_gloo_rehearse(const struct emu_situation *situation, const struct emu_schedule *schedule,
		      struct emu_rehearsal *result)
{
	static const struct emu_gloo_rank_ops rank_ops = { rank_pair, rank_emit, rank_finished };
	static const struct emu_stepper_ops stepper_ops = { .wake = wake,
							    .finished = run_finished };
	const struct emu_op *op = &situation->op;
	struct stage stage = {
		.rank = { .ops = &rank_ops, .op = op, .rank = op->rank },
		.situation = situation,
		.result = result,
	};
	int err;

	*result = (struct emu_rehearsal){};
	emu_list_init(&stage.woken);
	emu_list_init(&stage.inbox);
	err = emu_stepper_init(&stage.stepper, &stepper_ops, &stage, &situation->link->settings);
	if (!err)
		err = emu_group_open(&stage.stepper, op->ranks, &emu_gloo_format, &stage.group);
	if (err)
		return err;
	stage.endpoints = calloc(op->ranks, sizeof(*stage.endpoints));
	err = stage.endpoints ? perform(&stage, schedule) : -ENOMEM;
	emu_group_close(stage.group);
	free(stage.endpoints);
	return err;
}
