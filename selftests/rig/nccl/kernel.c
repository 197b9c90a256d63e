// SPDX-License-Identifier: MIT
/*
 * A real kernel polls memory. Here that would take the cores from the proxy threads that it waits
 * for, and sleeping between polls would add to every hop. But a proxy yields whenever it is idle,
 * so a kernel sleeps, and sched_yield() polls for it.
 */
#include "selftests/rig/nccl/kernel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <time.h>

#include "selftests/rig/nccl/block.h"
#include "selftests/rig/nccl/layout.h"
#include "selftests/rig/nccl/work.h"
#include "selftests/rig/redirect.h"
#include "selftests/rig/rig.h"

/* For when no proxy yields, as after an abort. */
#define LONGEST_SLEEP_NS 2000000

struct kernel {
	struct kernel *next;
	const atomic_uint *aborted;
	struct block *blocks;
	unsigned int block_count;
	pthread_cond_t wake;
	bool woken;
};

/* Whoever holds the lock may move the sleepers. */
static pthread_mutex_t sleepers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct kernel *_Atomic sleepers;

static bool is_done(const struct kernel *kernel)
{
	for (unsigned int i = 0; i < kernel->block_count; i++)
		if (!kernel->blocks[i].done)
			return false;
	return true;
}

static bool can_move(const struct kernel *kernel)
{
	for (unsigned int i = 0; i < kernel->block_count; i++)
		if (block_can_move(&kernel->blocks[i]))
			return true;
	return false;
}

static void move_on(struct kernel *kernel)
{
	bool moved;

	do {
		moved = false;
		for (unsigned int i = 0; i < kernel->block_count; i++)
			moved |= block_move(&kernel->blocks[i]);
	} while (moved);
}

/* A move without copies is quicker than a wake-up, so the proxy makes it itself. */
static void poll_for(struct kernel *kernel)
{
	if (settings.hollow)
		move_on(kernel);
	kernel->woken = settings.hollow ? is_done(kernel) : can_move(kernel);
	if (kernel->woken)
		pthread_cond_signal(&kernel->wake);
}

void kernels_poll(void)
{
	if (sleepers && !pthread_mutex_trylock(&sleepers_lock)) {
		for (struct kernel *kernel = sleepers; kernel; kernel = kernel->next)
			if (!kernel->woken)
				poll_for(kernel);
		pthread_mutex_unlock(&sleepers_lock);
	}
}

static void remove_sleeper(const struct kernel *kernel)
{
	struct kernel *before = sleepers;

	if (before == kernel) {
		sleepers = kernel->next;
		return;
	}
	while (before->next != kernel)
		before = before->next;
	before->next = kernel->next;
}

static void doze(struct kernel *kernel)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_nsec += LONGEST_SLEEP_NS;
	until.tv_sec += until.tv_nsec / NS_PER_S;
	until.tv_nsec %= NS_PER_S;

	pthread_mutex_lock(&sleepers_lock);
	kernel->woken = false;
	kernel->next = sleepers;
	sleepers = kernel;
	pthread_cond_clockwait(&kernel->wake, &sleepers_lock, CLOCK_MONOTONIC, &until);
	remove_sleeper(kernel);
	pthread_mutex_unlock(&sleepers_lock);
}

static void load_tables(void)
{
	layout_load();
	functions_load();
}

/* Layouts that were borrowed from another library may be wrong. */
static bool looks_right(const void *comm, unsigned int number)
{
	const void *channel = channel_record(comm, number);
	uint64_t ranks = member(comm, COMM_RANKS);

	return member_pointer(comm, COMM_CHANNELS) == member_address(comm, WHOLE_CHANNELS) &&
	       member(channel, CHANNEL_PEERS) && member(channel, CHANNEL_PREVIOUS) < ranks &&
	       member(channel, CHANNEL_NEXT) < ranks;
}

static void start(struct kernel *kernel, const void *launch)
{
	const void *comm = member_pointer(launch, LAUNCH_COMM);
	uint64_t channels = member(launch, LAUNCH_CHANNELS);

	for (uint64_t rest = channels; rest; rest &= rest - 1)
		if (!looks_right(comm, __builtin_ctzll(rest)))
			die("the layouts in RIG_LAYOUT are not those of %s", nccl_path());
	kernel->aborted = member_pointer(comm, COMM_ABORT);
	kernel->blocks = zalloc(__builtin_popcountll(channels) * sizeof(*kernel->blocks));
	for (; channels; channels &= channels - 1, kernel->block_count++)
		block_start(&kernel->blocks[kernel->block_count], launch, kernel->block_count,
			    __builtin_ctzll(channels));
}

void kernel_run(void *launch)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct kernel kernel = { .wake = PTHREAD_COND_INITIALIZER };

	pthread_once(&once, load_tables);
	start(&kernel, launch);
	for (move_on(&kernel); !is_done(&kernel) && !*kernel.aborted; move_on(&kernel))
		doze(&kernel);
	for (unsigned int i = 0; i < kernel.block_count; i++)
		if (!kernel.blocks[i].done)
			block_abort(&kernel.blocks[i]);
	free(kernel.blocks);
}
