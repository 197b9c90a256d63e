// SPDX-License-Identifier: MIT
/*
 * Name a block by its owner's distance from this rank, 1 to ranks - 1. The lowest set bit of that
 * distance is the dimension it travels in, and clearing that bit gives its parent in the tree.
 *
 * A round moves the blocks at first, first + stride and so on, which are all of one dimension.
 * The stride is the least that lets a round fit in a connection's buffer; a dimension whose blocks
 * lie further apart than that has a single round. A share larger than a chunk repeats all rounds
 * for each chunk.
 */
#include "libemu/nccl/pat.h"

#include "libemu/core/platform.h"

/* The messages that a connection's buffer holds. */
#define SLOTS 8

struct dimension {
	uint64_t messages[2]; /* received and sent */
	/* Of the all-gather's latest round. */
	uint32_t blocks, blocks_received;
};

struct walk {
	emu_nccl_pat_visit *visit;
	void *context;
	uint32_t ranks;
	uint32_t span; /* ranks, rounded up to a power of two */
	uint32_t stride;
	uint32_t per_message; /* blocks */
	uint64_t block_bytes;
	struct dimension dimensions[EMU_NCCL_PAT_MAX_DIMENSIONS];
};

uint32_t emu_nccl_pat_dimensions(uint32_t ranks)
{
	return ranks < 2 ? 0 : 32 - __builtin_clz(ranks - 1);
}

uint32_t emu_nccl_pat_peer(const struct emu_nccl_pat *pat, uint32_t rank,
			   const struct emu_nccl_pat_message *message)
{
	uint32_t distance = 1U << message->dimension;

	return (rank + (message->sent == pat->gathers ? pat->ranks - distance : distance)) %
	       pat->ranks;
}

static uint32_t dimension_of(uint32_t block)
{
	return __builtin_ctz(block);
}

static uint32_t lowest_bit(uint32_t block)
{
	return block & -block;
}

static uint32_t stride_of(const struct walk *walk, uint32_t block)
{
	return emu_max(walk->stride, 2 * lowest_bit(block));
}

static void emit(struct walk *walk, bool sent, uint32_t dimension, uint32_t blocks)
{
	struct emu_nccl_pat_message message = {
		.sent = sent,
		.dimension = dimension,
		.index = walk->dimensions[dimension].messages[sent]++,
		.bytes = blocks * walk->block_bytes,
	};

	walk->visit(walk->context, &message);
}

/* Receives the latest round of @dimension up to its block number @last, or to its end. */
static void gather_await(struct walk *walk, uint32_t dimension, uint32_t last)
{
	struct dimension *state = &walk->dimensions[dimension];

	while (state->blocks_received <= last && state->blocks_received < state->blocks) {
		uint32_t blocks =
			emu_min(state->blocks - state->blocks_received, walk->per_message);

		emit(walk, false, dimension, blocks);
		state->blocks_received += blocks;
	}
}

/* What a rank sends as a block, it holds as that block's parent. */
static void gather_send(struct walk *walk, uint32_t first)
{
	uint32_t dimension = dimension_of(first), stride = stride_of(walk, first);
	uint32_t blocks = 0, packed = 0;

	for (uint32_t block = first; block < walk->ranks; block += stride) {
		uint32_t parent = block - lowest_bit(block);

		if (parent)
			gather_await(walk, dimension_of(parent), parent / stride_of(walk, parent));
		blocks++;
		if (++packed == walk->per_message || block + stride >= walk->ranks) {
			emit(walk, true, dimension, packed);
			packed = 0;
		}
	}
	walk->dimensions[dimension].blocks = blocks;
	walk->dimensions[dimension].blocks_received = 0;
}

/* Depth first, and the furthest child first. A leaf's round ends the wait for its parent's. */
static void gather_chunk(struct walk *walk)
{
	uint32_t first;

	for (first = walk->span / 2; first >= walk->stride; first /= 2)
		gather_send(walk, first);
	while (first > 1) {
		gather_send(walk, first);
		if (first % 2 == 0) {
			first += lowest_bit(first) / 2;
			continue;
		}
		first--;
		gather_await(walk, dimension_of(first), UINT32_MAX);
		gather_await(walk, 0, UINT32_MAX);
		first -= lowest_bit(first) / 2;
	}
	gather_send(walk, 1);
	for (uint32_t dimension = emu_nccl_pat_dimensions(walk->ranks); dimension--;)
		gather_await(walk, dimension, UINT32_MAX);
}

/*
 * A reduce-scatter's round has a place for every block below the span, in bit-reversed order from
 * the furthest. A message is sent whole, gaps and all, if the nearest of its blocks exists.
 */
struct round {
	uint32_t first, stride;
	uint32_t messages, per_message;
};

static struct round scatter_round(const struct walk *walk, uint32_t first)
{
	uint32_t stride = stride_of(walk, first), places = walk->span / stride;

	if (places <= walk->per_message)
		return (struct round){ first, stride, 1, places };
	return (struct round){ first, stride, places / walk->per_message, walk->per_message };
}

static uint32_t nearest_block(const struct round *round, uint32_t message)
{
	uint32_t place = 0;

	for (uint32_t bit = 1; bit < round->messages; bit *= 2)
		place = 2 * place + !(message & bit);
	return round->first + place * round->stride;
}

static void scatter_message(struct walk *walk, bool sent, const struct round *round,
			    uint32_t message)
{
	if (nearest_block(round, message) < walk->ranks)
		emit(walk, sent, dimension_of(round->first), round->per_message);
}

static void scatter_all(struct walk *walk, bool sent, const struct round *round)
{
	for (uint32_t message = 0; message < round->messages; message++)
		scatter_message(walk, sent, round, message);
}

/* A sum is complete once its nearest child, a leaf, has come in. */
static void scatter_pair(struct walk *walk, uint32_t first)
{
	struct round sums = scatter_round(walk, first), leaves = scatter_round(walk, first + 1);

	scatter_all(walk, true, &leaves);
	for (uint32_t message = 0; message < sums.messages; message++) {
		scatter_message(walk, false, &leaves, message);
		scatter_message(walk, true, &sums, message);
	}
	scatter_all(walk, false, &sums);
}

/* The last round of leaves completes all the single rounds: half of it the first, and so on. */
static void scatter_top(struct walk *walk)
{
	struct round leaves = scatter_round(walk, 1);
	uint32_t places = 0, received = 0;

	scatter_all(walk, true, &leaves);
	for (uint32_t first = walk->stride; first < walk->span; first *= 2) {
		struct round sums = scatter_round(walk, first);

		for (uint32_t message = 0; message < sums.messages; message++) {
			bool has_leaf = nearest_block(&sums, message) + 1 < walk->ranks;

			places += sums.per_message;
			while (has_leaf && received * leaves.per_message < places)
				scatter_message(walk, false, &leaves, received++);
			scatter_message(walk, true, &sums, message);
		}
		scatter_all(walk, false, &sums);
	}
	while (received < leaves.messages)
		scatter_message(walk, false, &leaves, received++);
}

static void scatter_chunk(struct walk *walk)
{
	for (uint32_t first = walk->stride - 2; first; first -= 2)
		scatter_pair(walk, first);
	scatter_top(walk);
}

/* Doubles @blocks as often as fits in @limit, until they are half of the ranks. */
static uint32_t widen(uint32_t blocks, uint64_t limit, uint32_t ranks)
{
	while (2ULL * blocks <= limit && blocks < ranks / 2)
		blocks *= 2;
	return blocks;
}

void emu_nccl_pat_walk(const struct emu_nccl_pat *pat, emu_nccl_pat_visit *visit, void *context)
{
	const struct emu_nccl_share *share = &pat->share;
	struct walk walk = { .visit = visit, .context = context, .ranks = pat->ranks };

	if (pat->ranks < 2 || !share->bytes || !share->chunk_bytes)
		return;
	walk.span = 1U << emu_nccl_pat_dimensions(pat->ranks);
	walk.per_message = widen(1, share->chunk_bytes / share->bytes, pat->ranks);
	walk.stride =
		walk.span / widen(walk.per_message, (uint64_t)SLOTS * walk.per_message, pat->ranks);
	for (uint64_t left = share->bytes; left; left -= walk.block_bytes) {
		walk.block_bytes = emu_min(left, share->chunk_bytes);
		if (pat->gathers)
			gather_chunk(&walk);
		else
			scatter_chunk(&walk);
	}
}
