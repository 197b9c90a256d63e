// SPDX-License-Identifier: MIT
/*
 * PAT: all-gather and reduce-scatter over binomial trees, a chunk of every block at a time.
 *
 * Call the block of rank + d "block d". It crosses one link of each rank, the one whose length is
 * d's lowest set bit, and the rank at that link's far end calls it d less that bit. All-gather
 * receives it there, and reduce-scatter sends it. So every rank sends and receives by the same list
 * of messages.
 *
 * Blocks whose numbers are equal modulo @period cross their link together, in one round, packed
 * @per_message to a message. Multiples of @period take a round for each length.
 */
#include <stdlib.h>
#include <string.h>

#include "selftests/rig/nccl/lane.h"
#include "selftests/rig/rig.h"

#define MAX_LINKS 32

struct message {
	unsigned int link;
	/* Its round has @size blocks: @base + i * @spacing. It has @count of them from @first on.
	 */
	unsigned int base, spacing, size, first, count;
	/* It can be sent once this many messages have been received. */
	size_t needs;
};

struct pat {
	struct pipe from[MAX_LINKS], to[MAX_LINKS];
	bool gathering;
	unsigned int ranks, span, period, per_message;
	struct message *messages;
	size_t count;
	/* For each block, how many messages it takes to receive what it is made from. */
	size_t *complete_after;

	size_t offset, bytes, sent, received;
	/* Reduce-scatter's sums so far, by block. */
	char **sums;
};

static unsigned int lowest_bit(unsigned int number)
{
	return number & -number;
}

/* Reduce-scatter goes through a round by bit-reversed index, downwards. */
static unsigned int block_at(const struct pat *pat, const struct message *message,
			     unsigned int place)
{
	unsigned int index = message->first + place, reversed = 0;

	for (unsigned int bit = 1; bit < message->size; bit *= 2)
		reversed = 2 * reversed + !(index & bit);
	return message->base + (pat->gathering ? index : reversed) * message->spacing;
}

/* Blocks past the last rank leave holes in a message, except at its end. */
static void add_message(struct pat *pat, struct message message)
{
	while (message.count && block_at(pat, &message, message.count - 1) >= pat->ranks)
		message.count--;
	if (!message.count)
		return;

	for (unsigned int place = 0; place < message.count; place++) {
		unsigned int block = block_at(pat, &message, place);
		unsigned int parent = block - lowest_bit(block);

		if (block >= pat->ranks)
			continue;
		message.needs =
			MAX(message.needs, pat->complete_after[pat->gathering ? parent : block]);
		pat->complete_after[pat->gathering ? block : parent] = pat->count + 1;
	}
	pat->messages[pat->count++] = message;
}

/* A round that is not fed by the one before it waits for that one to end. */
static void add_round(struct pat *pat, unsigned int base)
{
	struct message message = {
		.link = __builtin_ctz(base),
		.base = base,
		.spacing = base < pat->period ? pat->period : 2 * base,
	};

	if (pat->gathering ? pat->count && !pat->messages[pat->count - 1].link : !message.link)
		message.needs = pat->count;
	message.size = pat->span / message.spacing;
	message.count = MIN(message.size, pat->per_message);
	for (; message.first < message.size; message.first += message.count)
		add_message(pat, message);
}

static void list_reduce_scatter(struct pat *pat)
{
	for (unsigned int base = pat->period - 1; base; base--)
		add_round(pat, base);
	for (unsigned int base = pat->period; base < pat->span; base *= 2)
		add_round(pat, base);
}

/* The long links first. Then depth first through the tree, the larger branch before the smaller. */
static void list_all_gather(struct pat *pat)
{
	unsigned int base;

	for (base = pat->span / 2; base >= pat->period; base /= 2)
		add_round(pat, base);
	while (base) {
		add_round(pat, base);
		if (base % 2)
			base = base - 1 - lowest_bit(base - 1) / 2;
		else
			base += lowest_bit(base) / 2;
	}
}

/* A round has as many blocks as fit a connection's slots, and at most half of all. */
static void choose_packing(struct pat *pat, const struct share *share)
{
	unsigned int round = 1;

	while (round < pat->ranks / 2 && 2 * round * share->bytes <= share->chunk)
		round *= 2;
	pat->per_message = round;
	while (round < pat->ranks / 2 && round < pat->per_message * PIPE_SLOTS)
		round *= 2;
	for (pat->span = 1; pat->span < pat->ranks;)
		pat->span *= 2;
	pat->period = pat->span / round;
}

static size_t block_offset(const struct lane *lane, unsigned int block)
{
	const struct share *share = &lane->share;

	return (share->rank + block) % share->ranks * share->block + lane->pat->offset;
}

/* Begins as this rank's own contribution. */
static char *sum_of(const struct lane *lane, unsigned int block)
{
	struct pat *pat = lane->pat;

	if (!pat->sums[block])
		pat->sums[block] =
			memcpy(zalloc(pat->bytes), lane->share.input + block_offset(lane, block),
			       pat->bytes);
	return pat->sums[block];
}

static void take_sum(const struct lane *lane, unsigned int block, char *to)
{
	struct pat *pat = lane->pat;

	memcpy(to, sum_of(lane, block), pat->bytes);
	free(pat->sums[block]);
	pat->sums[block] = NULL;
}

static void carry_block(const struct lane *lane, unsigned int block, char *wire, bool sending)
{
	const struct share *share = &lane->share;
	unsigned int parent = block - lowest_bit(block);
	const struct pat *pat = lane->pat;

	if (pat->gathering && sending)
		memcpy(wire, share->output + block_offset(lane, parent), pat->bytes);
	else if (pat->gathering)
		memcpy(share->output + block_offset(lane, block), wire, pat->bytes);
	else if (sending)
		take_sum(lane, block, wire);
	else
		reduce(&share->reduction, sum_of(lane, parent), wire, pat->bytes);
}

static void carry(struct lane *lane)
{
	const struct share *share = &lane->share;
	const struct pat *pat = lane->pat;
	bool sending = lane->move.to_count;
	const struct message *message = &pat->messages[(sending ? pat->sent : pat->received) - 1];
	char *slot = pipe_slot(sending ? lane->move.to : lane->move.from);

	if (pat->gathering && sending && pat->sent == 1)
		memmove(share->output + block_offset(lane, 0), share->input + pat->offset,
			pat->bytes);
	for (unsigned int place = 0; place < message->count; place++) {
		unsigned int block = block_at(pat, message, place);

		if (block < pat->ranks)
			carry_block(lane, block, slot + place * pat->bytes, sending);
	}
	if (!pat->gathering && pat->received == pat->count)
		take_sum(lane, 0, share->output + pat->offset);
}

static bool plan(struct lane *lane)
{
	const struct message *message;
	struct pat *pat = lane->pat;
	bool sending;

	if (pat->received == pat->count) {
		pat->offset += lane->share.chunk;
		pat->sent = pat->received = 0;
	}
	pat->bytes = clip(pat->offset, lane->share.chunk, lane->share.bytes);
	sending = pat->sent < pat->count && pat->messages[pat->sent].needs <= pat->received;
	message = &pat->messages[sending ? pat->sent++ : pat->received++];
	lane->move = (struct move){
		.from = &pat->from[message->link],
		.from_count = !sending,
		.to = &pat->to[message->link],
		.to_count = sending,
		.bytes = message->count * pat->bytes,
	};
	return pat->bytes;
}

void pat_set_up(struct lane *lane)
{
	const struct share *share = &lane->share;
	struct pat *pat = zalloc(sizeof(*pat));

	pat->gathering = share->function.collective == ALL_GATHER;
	pat->ranks = share->ranks;
	pat->messages = zalloc(pat->ranks * sizeof(*pat->messages));
	pat->complete_after = zalloc(pat->ranks * sizeof(*pat->complete_after));
	pat->sums = zalloc(pat->ranks * sizeof(*pat->sums));
	choose_packing(pat, share);
	if (pat->gathering)
		list_all_gather(pat);
	else
		list_reduce_scatter(pat);

	for (int link = 0; 1 << link < share->ranks; link++) {
		int above = (share->rank + (1 << link)) % share->ranks;
		int below = (share->rank - (1 << link) + share->ranks) % share->ranks;

		lane_open(lane, &pat->from[link], pat->gathering ? above : below, FOR_COLLECTIVES,
			  true);
		lane_open(lane, &pat->to[link], pat->gathering ? below : above, FOR_COLLECTIVES,
			  false);
	}
	lane->pat = pat;
	lane->plan = plan;
	lane->carry = carry;
}

void pat_free(struct pat *pat)
{
	if (!pat)
		return;
	for (unsigned int block = 0; block < pat->ranks; block++)
		free(pat->sums[block]);
	free(pat->sums);
	free(pat->complete_after);
	free(pat->messages);
	free(pat);
}
