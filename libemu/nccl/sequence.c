// SPDX-License-Identifier: MIT
#include "libemu/nccl/sequence.h"

#include "libemu/array.h"

static void add_move(struct emu_nccl_sequence *sequence, uint32_t direction, bool sends,
		     int64_t bytes)
{
	const struct emu_nccl_move move = { (uint32_t)bytes, (uint8_t)direction, sends };

	sequence->failed |= !EMU_APPEND(sequence->moves, sequence->count, &move);
}

static void add_pat_move(void *sequence, const struct emu_nccl_pat_message *message)
{
	add_move(sequence, message->dimension, message->sent, (int64_t)message->bytes);
}

/* A loop begins with a chunk of the rank's own, passes on all others, and keeps the last. */
static void add_ring(struct emu_nccl_sequence *sequence, const struct emu_nccl_part *part,
		     uint32_t rank)
{
	int64_t slices = emu_nccl_slices(part), messages = emu_nccl_messages(part);
	int64_t loop = slices * (part->op.ranks - 1) * (part->op.kind == EMU_OP_ALL_REDUCE ? 2 : 1);

	for (int64_t i = 0; i < messages; i++) {
		if (i % loop >= slices)
			add_move(sequence, 0, false, 0);
		add_move(sequence, 0, true, emu_nccl_message_bytes(part, rank, i));
		for (int64_t last = 0; (i + 1) % loop == 0 && last < slices; last++)
			add_move(sequence, 0, false, 0);
	}
}

void emu_nccl_sequence_add(struct emu_nccl_sequence *sequence, const struct emu_nccl_part *part,
			   uint32_t rank)
{
	const struct emu_nccl_pat pat = emu_nccl_pat_of(part);

	if (part->algorithm == EMU_NCCL_PAT)
		emu_nccl_pat_walk(&pat, add_pat_move, sequence);
	else
		add_ring(sequence, part, rank);
}

uint32_t emu_nccl_sequence_peer(const struct emu_nccl_part *part, uint32_t direction, bool sends)
{
	const struct emu_nccl_pat_message message = { .sent = sends, .dimension = direction };
	const struct emu_nccl_pat pat = emu_nccl_pat_of(part);

	if (part->algorithm == EMU_NCCL_PAT)
		return emu_nccl_pat_peer(&pat, part->op.rank, &message);
	return emu_wrap((int64_t)part->op.rank + (sends ? 1 : -1), part->op.ranks);
}

struct direction {
	struct emu_flow flow;
	struct player *player;
	uint64_t unread;
};

struct player {
	struct rehearsal *rehearsal;
	const struct emu_nccl_move *next, *end;
	struct direction directions[EMU_NCCL_PAT_MAX_DIMENSIONS];
};

struct rehearsal {
	struct emu_timeline timeline;
	struct emu_link link;
	int64_t host_ns;
	int64_t end; /* or a negative errno */
	struct player players[];
};

static void message_arrived(struct emu_message *message, int64_t time);

static void play(struct player *player, int64_t time)
{
	struct rehearsal *rehearsal = player->rehearsal;

	for (; player->next < player->end && rehearsal->end >= 0; player->next++) {
		struct direction *direction = &player->directions[player->next->direction];
		struct emu_message *message;

		rehearsal->end = emu_max(rehearsal->end, time);
		if (!player->next->sends) {
			if (!direction->unread)
				return;
			direction->unread--;
			continue;
		}
		message = calloc(1, sizeof(*message));
		if (!message) {
			rehearsal->end = -ENOMEM;
			return;
		}
		message->arrived = message_arrived;
		emu_flow_send(&direction->flow, message, EMU_NCCL_HEADER + player->next->bytes,
			      time);
	}
}

static void message_read(struct emu_event *event)
{
	struct emu_message *message = emu_container_of(event, struct emu_message, event);
	struct direction *direction = emu_container_of(message->flow, struct direction, flow);
	int64_t time = event->time;

	free(message);
	direction->unread++;
	play(direction->player, time);
}

static void message_arrived(struct emu_message *message, int64_t time)
{
	struct direction *direction = emu_container_of(message->flow, struct direction, flow);
	struct rehearsal *rehearsal = direction->player->rehearsal;

	message->event.fire = message_read;
	emu_timeline_alarm(&rehearsal->timeline, &message->event, time + rehearsal->host_ns);
}

int64_t emu_nccl_sequence_time(const struct emu_nccl_sequence sequences[EMU_NCCL_MAX_CHANNELS],
			       const struct emu_link_model *model, int64_t host_ns)
{
	struct rehearsal *rehearsal =
		calloc(1, sizeof(*rehearsal) + EMU_NCCL_MAX_CHANNELS * sizeof(struct player));
	int64_t end;

	if (!rehearsal)
		return -ENOMEM;
	rehearsal->host_ns = host_ns;
	emu_link_init(&rehearsal->link);
	for (int channel = 0; channel < EMU_NCCL_MAX_CHANNELS; channel++) {
		struct player *player = &rehearsal->players[channel];

		if (!sequences[channel].count)
			continue;
		player->rehearsal = rehearsal;
		player->next = sequences[channel].moves;
		player->end = player->next + sequences[channel].count;
		for (int i = 0; i < EMU_NCCL_PAT_MAX_DIMENSIONS; i++) {
			player->directions[i].player = player;
			/* Its ingress is as busy as its egress, a latency later. */
			emu_flow_init(&player->directions[i].flow, &rehearsal->timeline, model,
				      &rehearsal->link, &rehearsal->link);
		}
		play(player, 0);
	}
	emu_timeline_run(&rehearsal->timeline, EMU_NEVER);
	end = rehearsal->end;
	free(rehearsal);
	return end;
}
