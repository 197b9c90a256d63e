// SPDX-License-Identifier: MIT
/*
 * Sends and receives. A channel works on a batch of them at a time, and a peer begins a batch when
 * the one before has reached it. All ranks being alike, that is when the real rank's has arrived.
 */
#include "libemu/nccl/cast.h"
#include "libemu/nccl/plan_private.h"

#define BATCH 8

struct channel {
	uint32_t sends, receives;
	struct emu_wait *batch_ends; /* the last message of each send */
	bool exchanges;
};

static int64_t plan_send(struct emu_planner *planner, const struct emu_nccl_part *part,
			 const struct emu_nccl_connection *connection, struct channel *channel)
{
	struct emu_wait *end = &channel->batch_ends[channel->sends++];

	*end = emu_planner_expect(planner, part, connection);
	end->first += connection->messages - 1;
	end->delay_ns = planner->situation->host_ns;
	return (int64_t)part->share.bytes + (int64_t)connection->messages * EMU_NCCL_HEADER;
}

/* Of many ranks, no node is known to be this peer. */
static int64_t lag_of_sender(const struct emu_planner *planner, const struct emu_nccl_part *part)
{
	const struct emu_nccl_lags *lags = &planner->plan->lags;

	if (part->op.ranks > EMU_NCCL_EXACT_RANKS || lags->cast != emu_cast_of(part).name)
		return 0;
	return lags->start[part->op.root];
}

static void plan_receive(struct emu_planner *planner, const struct emu_nccl_part *part,
			 const struct emu_nccl_connection *connection, struct channel *channel)
{
	int64_t lag = channel->exchanges ? emu_nccl_latest_lag(&planner->plan->lags) :
					   lag_of_sender(planner, part);
	uint32_t before = channel->receives++ / BATCH * BATCH;

	for (uint32_t i = 0; i < connection->messages; i++) {
		struct emu_step step = { .length = emu_nccl_message_bytes(part, part->op.root, i),
					 .at_ns = lag };

		if (!i && before && before <= channel->sends)
			step.waits[0] = channel->batch_ends[before - 1];
		emu_planner_emit(planner, connection, step);
	}
}

/* Whether all ranks send to all. The last to start then holds them all up. */
static bool exchanges(const struct emu_passage *passage)
{
	const struct emu_nccl_part *parts = passage->parts;
	uint32_t tasks[2] = {}, peers = parts->op.ranks - 1;

	for (size_t i = 0; i < passage->nr_parts; i++)
		tasks[parts[i].op.kind == EMU_OP_SEND] +=
			!i || parts[i].op.kind != parts[i - 1].op.kind ||
			parts[i].op.root != parts[i - 1].op.root;
	return peers > 1 && tasks[0] >= peers && tasks[1] >= peers;
}

static int64_t plan_channel(struct emu_planner *planner, const struct emu_passage *passage,
			    uint32_t number, struct emu_wait *room)
{
	struct channel channel = { .batch_ends = room, .exchanges = exchanges(passage) };
	int64_t sent = 0;

	for (size_t i = 0; i < passage->nr_parts; i++) {
		const struct emu_nccl_part *part = &passage->parts[i];
		bool sends = part->op.kind == EMU_OP_SEND;
		const struct emu_nccl_connection *connection;

		if (part->channel != number)
			continue;
		connection = emu_planner_connection(planner, part, part->op.root, sends,
						    emu_nccl_messages(part));
		if (connection && sends)
			sent += plan_send(planner, part, connection, &channel);
		else if (connection)
			plan_receive(planner, part, connection, &channel);
	}
	return sent;
}

/* A peer that is late has caught up if it had the @time to, since it waited for others too. */
static void catch_up(struct emu_nccl_lags *lags, int64_t time)
{
	for (int node = 0; node < EMU_NCCL_MAX_NODES; node++) {
		lags->start[node] = emu_max(lags->start[node] - time, 0);
		lags->busy[node] = 0;
	}
}

void emu_plan_paired(struct emu_planner *planner, const struct emu_passage *passage)
{
	const struct emu_link_model *link = planner->situation->link;
	struct emu_wait *room = calloc(passage->nr_parts, sizeof(*room));
	struct emu_nccl_plan *plan = planner->plan;
	int64_t sent = 0, received = -plan->received, busy;

	if (!room) {
		planner->error = -ENOMEM;
		return;
	}
	for (uint32_t channel = 0; channel < EMU_NCCL_MAX_CHANNELS; channel++)
		sent += plan_channel(planner, passage, channel, room);
	free(room);
	received += plan->received;
	busy = emu_link_duplex_time(link, sent, received);
	plan->sent += sent;
	busy = emu_max(busy - link->burst_ns, 0) + link->settings.latency_ns;
	busy += exchanges(passage) ? emu_nccl_latest_lag(&plan->lags) : 0;
	plan->end_ns += busy;
	catch_up(&plan->lags, busy);
}
