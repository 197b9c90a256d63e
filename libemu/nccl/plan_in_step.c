// SPDX-License-Identifier: MIT
/*
 * A peer sends its message i when the real rank does, which gives it the real rank's host time
 * exactly. Behind a NIC the engine learns of that a latency too late. There the peer sends when it
 * has received what it needs, and that is when the real rank's like message has reached its peer.
 */
#include "libemu/nccl/plan_private.h"
#include "libemu/nccl/sequence.h"

struct direction {
	const struct emu_nccl_connection *from_peer;
	struct emu_wait sent; /* the real rank's first message */
	uint32_t sends, receives;
};

static void find_directions(struct emu_planner *planner, const struct emu_nccl_part *part,
			    const struct emu_nccl_move *moves, size_t count,
			    struct direction *directions)
{
	uint32_t messages[EMU_NCCL_PAT_MAX_DIMENSIONS] = {};

	for (size_t i = 0; i < count; i++)
		messages[moves[i].direction] += moves[i].sends;
	for (uint32_t i = 0; i < EMU_NCCL_PAT_MAX_DIMENSIONS && messages[i]; i++) {
		const struct emu_nccl_connection *to_peer = emu_planner_connection(
			planner, part, emu_nccl_sequence_peer(part, i, true), true, messages[i]);

		directions[i].from_peer = emu_planner_connection(
			planner, part, emu_nccl_sequence_peer(part, i, false), false, messages[i]);
		if (to_peer)
			directions[i].sent = emu_planner_expect(planner, part, to_peer);
	}
}

/* In a ring all-reduce, the real rank's chunks are not quite those of its neighbour. */
static int64_t own_bytes(const struct emu_nccl_part *part, const struct emu_nccl_move *move,
			 uint32_t index)
{
	if (part->algorithm == EMU_NCCL_PAT)
		return move->bytes;
	return emu_nccl_message_bytes(part, part->op.rank, index);
}

/*
 * An LL kernel does not wait for an empty message, so ranks are out of step if some chunks are
 * empty. A chunk with data has still had to make every hop before this one.
 */
static int64_t earliest(const struct emu_planner *planner, const struct emu_nccl_part *part,
			const struct emu_nccl_move *move, uint32_t index)
{
	const struct emu_nccl_situation *situation = planner->situation;
	uint64_t chunk =
		emu_div_up(emu_div_up((int64_t)part->share.bytes, part->op.ranks), 16) * 16;

	if (part->protocol != EMU_NCCL_LL || part->op.kind != EMU_OP_ALL_REDUCE || !move->bytes ||
	    part->share.bytes > chunk * (part->op.ranks - 1))
		return 0;
	return index * (situation->link->settings.latency_ns + situation->host_ns);
}

/* @needed is what the peer has waited for last on this channel. */
static void plan_part(struct emu_planner *planner, const struct emu_nccl_part *part,
		      const struct emu_nccl_move *moves, size_t count, struct emu_wait *needed)
{
	struct direction directions[EMU_NCCL_PAT_MAX_DIMENSIONS] = {};
	int64_t lag = emu_nccl_latest_lag(&planner->plan->lags);

	find_directions(planner, part, moves, count, directions);
	for (const struct emu_nccl_move *move = moves; move < moves + count; move++) {
		struct direction *direction = &directions[move->direction];
		struct emu_step step = { .length = move->bytes,
					 .at_ns = lag,
					 .waits = { *needed } };

		if (planner->error)
			return;
		if (!move->sends) {
			*needed = direction->sent;
			needed->first += direction->receives++;
			needed->delay_ns = planner->situation->host_ns;
			continue;
		}
		step.at_ns += earliest(planner, part, move, direction->sends);
		if (!planner->situation->packets) {
			step.waits[0] = direction->sent;
			step.waits[0].edge = EMU_EDGE_START;
			step.waits[0].first += direction->sends;
		}
		planner->plan->sent += EMU_NCCL_HEADER + own_bytes(part, move, direction->sends++);
		emu_planner_emit(planner, direction->from_peer, step);
	}
}

void emu_plan_in_step(struct emu_planner *planner, const struct emu_passage *passage)
{
	struct emu_nccl_sequence sequences[EMU_NCCL_MAX_CHANNELS] = {};
	struct emu_wait needed[EMU_NCCL_MAX_CHANNELS] = {};
	const struct emu_nccl_situation *situation = planner->situation;
	struct emu_nccl_plan *plan = planner->plan;
	int64_t time = 0;

	for (size_t i = 0; i < passage->nr_parts && !planner->error; i++) {
		const struct emu_nccl_part *part = &passage->parts[i];
		struct emu_nccl_sequence *sequence = &sequences[part->channel];
		size_t first = sequence->count;

		emu_nccl_sequence_add(sequence, part, emu_nccl_sequence_peer(part, 0, false));
		if (sequence->failed)
			planner->error = -ENOMEM;
		else if (sequence->count > first)
			plan_part(planner, part, sequence->moves + first, sequence->count - first,
				  &needed[part->channel]);
	}
	if (!planner->error)
		time = emu_nccl_sequence_time(sequences, situation->link, situation->host_ns);
	if (time < 0)
		planner->error = (int)time;
	for (int channel = 0; channel < EMU_NCCL_MAX_CHANNELS; channel++)
		free(sequences[channel].moves);
	plan->end_ns += emu_nccl_latest_lag(&plan->lags) + time;
	plan->lags = (struct emu_nccl_lags){};
}
