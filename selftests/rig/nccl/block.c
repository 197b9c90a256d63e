// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/block.h"

#include <stdlib.h>
#include <string.h>

#include "selftests/rig/nccl/layout.h"
#include "selftests/rig/nccl/work.h"
#include "selftests/rig/rig.h"

/* A work may wrap round the end of its queue, but only between pieces of this size. */
#define WORK_PIECE 16

enum work_type {
	WORK_P2P,
	WORK_COLLECTIVE,
	WORK_REGISTERED,
	WORK_BROADCASTS,
};

struct stamp {
	_Atomic uint64_t work;
	uint64_t time;
};

static void copy_work(struct block *block, uint32_t offset)
{
	bool in_parameters = !member(block->launch, LAUNCH_STORAGE);
	const char *queue =
		in_parameters ? block->launch : member_pointer(block->launch, LAUNCH_WORKS);
	uint32_t mask = in_parameters ? UINT32_MAX : member(block->launch, LAUNCH_WORK_MASK);
	char *work = block->works + block->work_count++ * block->work_size;

	for (uint32_t at = 0; at < block->work_size; at += WORK_PIECE)
		memcpy(work + at, queue + ((offset + at) & mask), WORK_PIECE);
}

/* Returns whether the next batch is a part of this one. */
static bool read_batch(struct block *block)
{
	const char *batch = block->next_batch;
	uint64_t works = member(batch, BATCH_WORKS);
	size_t jump = member(batch, BATCH_JUMP), type = member(batch, BATCH_TYPE);

	if (type == WORK_BROADCASTS)
		die("cannot play merged broadcasts; set NCCL_ALLGATHERV_ENABLE=0");
	if (type == WORK_REGISTERED)
		die("cannot play a collective on registered buffers");
	block->function = type == WORK_P2P ? NULL : function_find(member(batch, BATCH_FUNCTION));
	block->work_size = record_size(block->function ? COLL : P2P);
	block->works = reallocarray(block->works, block->work_count + __builtin_popcountll(works),
				    block->work_size);
	if (!block->works)
		die("the host is out of memory");
	for (; works; works &= works - 1)
		copy_work(block,
			  member(batch, BATCH_BASE) + __builtin_ctzll(works) * block->work_size);
	block->next_batch = jump ? batch + jump * record_size(BATCH) : NULL;
	return jump && member(batch, BATCH_EXTENDED);
}

static uint64_t *works_done(const struct block *block)
{
	return member_address(channel_record(block->comm, block->channel), CHANNEL_WORKS_DONE);
}

/* NCCL polls these tables, and makes the profiler's KernelCh events of what it finds. */
static void stamp_works(const struct block *block, enum member table)
{
	size_t length = record_size(STAMPS) / sizeof(struct stamp);
	struct stamp *stamps = member_pointer(block->comm, table);
	uint64_t number = *works_done(block);

	for (size_t i = 0; i < block->work_count; i++) {
		const char *work = block->works + i * block->work_size;
		size_t place = block->channel * length + ++number % length;

		if (member(work, block->function ? COLL_PROFILED : P2P_PROFILED)) {
			stamps[place].time = gpu_clock();
			stamps[place].work = number;
		}
	}
}

static void begin_batch(struct block *block)
{
	while (read_batch(block))
		;
	stamp_works(block, COMM_STARTED);
}

static void end_batch(struct block *block)
{
	stamp_works(block, COMM_COMPLETED);
	*works_done(block) += block->work_count;
	free(block->works);
	block->works = NULL;
	block->work_count = block->works_begun = 0;
}

/* A batch's collectives run one after another, and its sends and receives all at once. */
static void begin_lanes(struct block *block)
{
	size_t works = block->function ? 1 : block->work_count;

	block->lanes = zalloc(works * LANES_PER_WORK * sizeof(*block->lanes));
	while (works--) {
		const char *work = block->works + block->works_begun++ * block->work_size;
		struct lane *lanes = block->lanes + block->lane_count;

		if (block->function)
			block->lane_count += work_collective(lanes, block->comm, block->channel,
							     work, block->function);
		else
			block->lane_count += work_p2p(lanes, block->comm, block->channel, work);
	}
	for (size_t i = 0; i < block->lane_count; i++)
		lane_start(&block->lanes[i]);
}

static void end_lanes(struct block *block)
{
	while (block->lane_count)
		lane_free(&block->lanes[--block->lane_count]);
	free(block->lanes);
	block->lanes = NULL;
}

static bool lanes_done(const struct block *block)
{
	for (size_t i = 0; i < block->lane_count; i++)
		if (!block->lanes[i].done)
			return false;
	return true;
}

static void find_work(struct block *block)
{
	while (lanes_done(block)) {
		end_lanes(block);
		if (block->works_begun == block->work_count) {
			end_batch(block);
			block->done = !block->next_batch;
			if (block->done)
				return;
			begin_batch(block);
		}
		begin_lanes(block);
	}
}

void block_start(struct block *block, const void *launch, unsigned int index, unsigned int channel)
{
	*block = (struct block){
		.launch = launch,
		.comm = member_pointer(launch, LAUNCH_COMM),
		.channel = channel,
		.next_batch =
			(const char *)launch + record_size(LAUNCH) + index * record_size(BATCH),
	};
	find_work(block);
}

bool block_can_move(const struct block *block)
{
	for (size_t i = 0; i < block->lane_count; i++)
		if (lane_can_move(&block->lanes[i]))
			return true;
	return false;
}

bool block_move(struct block *block)
{
	bool moved = false;

	for (size_t i = 0; i < block->lane_count; i++) {
		if (lane_can_move(&block->lanes[i])) {
			lane_move(&block->lanes[i]);
			moved = true;
		}
	}
	if (moved)
		find_work(block);
	return moved;
}

void block_abort(struct block *block)
{
	end_lanes(block);
	end_batch(block);
	block->done = true;
}
