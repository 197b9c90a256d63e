/* SPDX-License-Identifier: MIT */
/*
 * A lane is what a group of a kernel's threads does: a sequence of moves, each of which waits for
 * its pipes. Lanes never block, so that one thread can play all of a kernel's.
 */
#ifndef SELFTESTS_RIG_NCCL_LANE_H
#define SELFTESTS_RIG_NCCL_LANE_H

#include "selftests/rig/nccl/function.h"

/* The most children in a tree. */
#define MAX_FAN 3

/* Reduces @input with a message of each of @from, and puts that in @output and each of @to. */
struct move {
	struct pipe *from, *to;
	unsigned int from_count, to_count;
	const char *input;
	char *output;
	size_t bytes;
};

/* One channel's part of an operation. */
struct share {
	void *comm, *channel;
	struct function function;
	struct reduction reduction;
	const char *input;
	char *output;
	size_t bytes, chunk;
	/* The bytes of all channels, which is the distance between two ranks' blocks. */
	size_t block;
	int rank, ranks, root;
};

struct lane {
	struct share share;
	struct pipe from[MAX_FAN], to[MAX_FAN];
	unsigned int from_count, to_count;
	/* A chunk goes as this many messages, each of as many slots. */
	unsigned int slices;

	/* Sets @move to the one numbered @moves. Returns false if there is none. */
	bool (*plan)(struct lane *lane);
	/* Moves the data, if that is not as struct move describes. */
	void (*carry)(struct lane *lane);
	struct move move;
	size_t moves;
	bool done;

	struct pat *pat;
	char *scratch;
};

enum connection {
	FOR_COLLECTIVES,
	FOR_P2P,
};

void lane_open(const struct lane *lane, struct pipe *pipe, int peer, enum connection connection,
	       bool receiving);
/* A negative @peer is nobody. */
void lane_receive_from(struct lane *lane, int peer, enum connection connection);
void lane_send_to(struct lane *lane, int peer, enum connection connection);

void lane_start(struct lane *lane);
bool lane_can_move(const struct lane *lane);
void lane_move(struct lane *lane);
void lane_free(struct lane *lane);

/* How much of @length bytes at @offset lies within @total. */
static inline size_t clip(size_t offset, size_t length, size_t total)
{
	if (offset >= total)
		return 0;
	return length < total - offset ? length : total - offset;
}

/* A plan: each chunk in turn goes through all of the lane's pipes. */
bool plan_chunks(struct lane *lane);

/* These fill in the rest of lanes that have their share. A tree takes two. */
void ring_set_up(struct lane *lane);
void tree_set_up(struct lane *up, struct lane *down);
void pat_set_up(struct lane *lane);
void pat_free(struct pat *pat);

#endif
