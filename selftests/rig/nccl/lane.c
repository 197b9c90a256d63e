// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/lane.h"

#include <stdlib.h>
#include <string.h>

#include "selftests/rig/nccl/layout.h"
#include "selftests/rig/rig.h"

/* Unpacking writes whole lines. */
#define SCRATCH_SLACK 128

void lane_open(const struct lane *lane, struct pipe *pipe, int peer, enum connection connection,
	       bool receiving)
{
	const struct share *share = &lane->share;
	void **peers = member_pointer(share->channel, CHANNEL_PEERS);
	char *connections = member_address(peers[peer], receiving ? PEER_RECEIVE : PEER_SEND);
	const int *buffer_sizes = member_address(share->comm, COMM_BUFFER_SIZES);
	enum protocol protocol = share->function.protocol;

	pipe_open(pipe, connections + connection * record_size(CONN), protocol, lane->slices,
		  buffer_sizes[protocol]);
	if (lane->slices > 1)
		pipe_align(pipe, lane->slices * lane->slices, receiving);
}

void lane_receive_from(struct lane *lane, int peer, enum connection connection)
{
	if (peer >= 0)
		lane_open(lane, &lane->from[lane->from_count++], peer, connection, true);
}

void lane_send_to(struct lane *lane, int peer, enum connection connection)
{
	if (peer >= 0)
		lane_open(lane, &lane->to[lane->to_count++], peer, connection, false);
}

void lane_start(struct lane *lane)
{
	if (lane->share.function.protocol != SIMPLE && !settings.hollow)
		lane->scratch =
			zalloc(2 * (roundup(lane->share.chunk, SCRATCH_SLACK) + SCRATCH_SLACK));
	lane->done = !lane->plan(lane);
}

void lane_free(struct lane *lane)
{
	pat_free(lane->pat);
	free(lane->scratch);
}

bool lane_can_move(const struct lane *lane)
{
	const struct move *move = &lane->move;

	if (lane->done)
		return false;
	for (unsigned int i = 0; i < move->to_count; i++)
		if (!pipe_has_room(&move->to[i]))
			return false;
	for (unsigned int i = 0; i < move->from_count; i++)
		if (!pipe_has_message(&move->from[i], move->bytes))
			return false;
	return true;
}

/* Works in a place where the result is wanted, and returns that. */
static const char *carry(const struct lane *lane)
{
	const struct reduction *reduction = &lane->share.reduction;
	const struct move *move = &lane->move;
	char *result = move->output, *unpacked = NULL;

	if (lane->scratch) {
		result = lane->scratch;
		unpacked = result + roundup(lane->share.chunk, SCRATCH_SLACK) + SCRATCH_SLACK;
	} else if (move->to_count) {
		result = pipe_slot(move->to);
	}
	if (move->input) {
		memmove(result, move->input, move->bytes);
		reduce_begin(reduction, result, move->bytes);
	}
	for (unsigned int i = 0; i < move->from_count; i++) {
		const char *message = pipe_read(&move->from[i], unpacked, move->bytes);

		if (move->input)
			reduce(reduction, result, message, move->bytes);
		else
			memcpy(result, message, move->bytes);
	}
	if (move->input && move->output)
		reduce_end(reduction, result, move->bytes);
	if (move->output && move->output != result)
		memcpy(move->output, result, move->bytes);
	return result;
}

void lane_move(struct lane *lane)
{
	const struct move *move = &lane->move;
	const char *result = NULL;

	if (move->bytes && !settings.hollow) {
		if (lane->carry)
			lane->carry(lane);
		else
			result = carry(lane);
	}
	for (unsigned int i = 0; i < move->to_count; i++)
		pipe_send(&move->to[i], result, move->bytes);
	for (unsigned int i = 0; i < move->from_count; i++)
		pipe_release(&move->from[i], move->bytes);
	lane->moves++;
	lane->done = !lane->plan(lane);
}

/* Sending nothing takes one empty message. */
bool plan_chunks(struct lane *lane)
{
	const struct share *share = &lane->share;
	size_t offset = lane->moves * share->chunk;

	lane->move = (struct move){
		.from = lane->from,
		.from_count = lane->from_count,
		.to = lane->to,
		.to_count = lane->to_count,
		.input = share->input ? share->input + offset : NULL,
		.output = share->output ? share->output + offset : NULL,
		.bytes = clip(offset, share->chunk, share->bytes),
	};
	return offset < share->bytes || !lane->moves;
}
