// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/lane.h"
#include "selftests/rig/nccl/layout.h"
#include "selftests/rig/rig.h"

/* The rank that is @hops before this one. */
static int upstream(const struct share *share, size_t hops)
{
	const int *from_here = member_pointer(share->channel, CHANNEL_RING);

	return from_here[(share->ranks - hops % share->ranks) % share->ranks];
}

/* Narrows a move of a whole chunk to the slice whose turn it is. An empty slice is still sent. */
static void plan_slice(struct lane *lane, struct move move)
{
	size_t element = type_size(lane->share.reduction.type);
	size_t even = roundup(howmany(move.bytes / element, lane->slices), 16);
	size_t least = lane->to->slot_size / element * lane->slices / 32;
	size_t slice = lane->slices > 1 ? element * MAX(even, least) : move.bytes;
	size_t offset = lane->moves % lane->slices * slice;

	move.from = lane->from;
	move.to = lane->to;
	move.input = move.input ? move.input + offset : NULL;
	move.output = move.output ? move.output + offset : NULL;
	move.bytes = clip(offset, slice, move.bytes);
	lane->move = move;
}

/* Each loop takes a chunk per rank twice round: to be reduced, and then to be handed out. */
static bool plan_all_reduce(struct lane *lane)
{
	const struct share *share = &lane->share;
	size_t ranks = share->ranks, hops = 2 * ranks - 1, turn = lane->moves / lane->slices;
	size_t hop = turn % hops, start = turn / hops * ranks * share->chunk;
	size_t bytes = clip(start, ranks * share->chunk, share->bytes);
	size_t chunk = roundup(howmany(bytes, ranks), 16);
	size_t offset = (member(share->channel, CHANNEL_POSITION) + hops - hop) % ranks * chunk;

	plan_slice(lane, (struct move){
				 .from_count = hop > 0,
				 .to_count = hop < hops - 1,
				 .input = hop < ranks ? share->input + start + offset : NULL,
				 .output = hop >= ranks - 1 ? share->output + start + offset : NULL,
				 .bytes = clip(offset, chunk, bytes),
			 });
	return bytes;
}

/* All-gather and reduce-scatter take each chunk of every rank's block once round. */
static bool plan_blocks(struct lane *lane)
{
	const struct share *share = &lane->share;
	size_t ranks = share->ranks, turn = lane->moves / lane->slices;
	size_t hop = turn % ranks, offset = turn / ranks * share->chunk;
	struct move move = {
		.from_count = hop > 0,
		.to_count = hop < ranks - 1,
		.bytes = clip(offset, share->chunk, share->bytes),
	};

	if (share->function.collective == ALL_GATHER) {
		move.input = move.from_count ? NULL : share->input + offset;
		move.output = share->output + upstream(share, hop) * share->block + offset;
	} else {
		move.input = share->input + upstream(share, hop + 1) * share->block + offset;
		move.output = move.to_count ? NULL : share->output + offset;
	}
	plan_slice(lane, move);
	return move.bytes;
}

/* A broadcast begins at the root, and a reduction ends there. */
static void set_up_chain(struct lane *lane, int previous, int next)
{
	struct share *share = &lane->share;
	bool is_root = share->rank == share->root;

	if (share->function.collective == REDUCE) {
		lane_receive_from(lane, previous == share->root ? -1 : previous, FOR_COLLECTIVES);
		lane_send_to(lane, is_root ? -1 : next, FOR_COLLECTIVES);
		share->output = is_root ? share->output : NULL;
	} else {
		lane_receive_from(lane, is_root ? -1 : previous, FOR_COLLECTIVES);
		lane_send_to(lane, next == share->root ? -1 : next, FOR_COLLECTIVES);
		share->input = is_root ? share->input : NULL;
	}
	lane->plan = plan_chunks;
}

void ring_set_up(struct lane *lane)
{
	const struct function *function = &lane->share.function;
	int previous = member(lane->share.channel, CHANNEL_PREVIOUS);
	int next = member(lane->share.channel, CHANNEL_NEXT);

	if (function->collective == BROADCAST || function->collective == REDUCE) {
		set_up_chain(lane, previous, next);
		return;
	}
	if (function->protocol == SIMPLE)
		lane->slices = 2;
	lane_receive_from(lane, previous, FOR_COLLECTIVES);
	lane_send_to(lane, next, FOR_COLLECTIVES);
	lane->plan = function->collective == ALL_REDUCE ? plan_all_reduce : plan_blocks;
}
