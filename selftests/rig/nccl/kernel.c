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
#include "selftests/rig/yield.h"

/* For when no proxy yields, as after an abort. */
#define LONGEST_SLEEP_NS 5000000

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

/* Returns whether it got any further. */
static bool move_on(struct kernel *kernel)
{
	bool moved = false, moving;

	do {
		moving = false;
		for (unsigned int i = 0; i < kernel->block_count; i++)
			moving |= block_move(&kernel->blocks[i]);
		moved |= moving;
	} while (moving);
	return moved;
}

/* The proxy makes the moves itself when they copy nothing, or when there is no core to spare. */
static bool poll_for(struct kernel *kernel)
{
	bool in_place = settings.hollow || settings.crowded;
	bool ready = in_place ? move_on(kernel) : can_move(kernel);

	kernel->woken = in_place ? is_done(kernel) : ready;
	if (kernel->woken)
		pthread_cond_signal(&kernel->wake);
	return ready;
}

bool kernels_poll(void)
{
	bool any = false;

	if (!sleepers || pthread_mutex_trylock(&sleepers_lock))
		return false;
	for (struct kernel *kernel = sleepers; kernel; kernel = kernel->next)
		if (!kernel->woken)
			any |= poll_for(kernel);
	pthread_mutex_unlock(&sleepers_lock);
	return any;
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

void kernels_load(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, load_tables);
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
	struct kernel kernel = { .wake = PTHREAD_COND_INITIALIZER };

	start(&kernel, launch);
	while (!*kernel.aborted) {
		if (move_on(&kernel))
			proxy_wake();
		if (is_done(&kernel))
			break;
		doze(&kernel);
	}
	for (unsigned int i = 0; i < kernel.block_count; i++)
		if (!kernel.blocks[i].done)
			block_abort(&kernel.blocks[i]);
	free(kernel.blocks);
}
