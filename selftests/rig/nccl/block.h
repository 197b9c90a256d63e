/* SPDX-License-Identifier: MIT */
/* A kernel's block: it takes one channel through its list of batches. */
#ifndef SELFTESTS_RIG_NCCL_BLOCK_H
#define SELFTESTS_RIG_NCCL_BLOCK_H

#include "selftests/rig/nccl/lane.h"

struct block {
	const char *launch;
	void *comm;
	unsigned int channel;
	/* NULL after the last. */
	const char *next_batch;

	/* The current batch. Its function is NULL if it sends and receives. */
	const struct function *function;
	char *works;
	size_t work_size, work_count, works_begun;

	struct lane *lanes;
	size_t lane_count;
	bool done;
};

/* The block is the @index-th of the kernel that has the parameters @launch. */
void block_start(struct block *block, const void *launch, unsigned int index, unsigned int channel);
bool block_can_move(const struct block *block);
/* Makes at most one move in each lane. Returns whether it made any. */
bool block_move(struct block *block);
void block_abort(struct block *block);

#endif
