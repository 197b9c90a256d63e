// SPDX-License-Identifier: MIT
#include "shim/cuda/shelf.h"

#include <pthread.h>

#include "shim/cuda/gpu.h"
#include "shim/memory.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static bool has_memory(struct shelf *shelf)
{
	char *memory;

	if (shelf->memory)
		return true;
	if (CUDA_QUIETLY(cuMemAlloc_v2, &memory, SHELF_SLOTS * SHELF_SLOT_BYTES))
		return false;
	scratch_count(SHELF_SLOTS * SHELF_SLOT_BYTES);
	shelf->memory = memory;
	return true;
}

/* The slot is whichever end of @copy is NULL. */
static bool copy_in_turn(struct gpu *gpu, CUstream stream, uint64_t ticket, struct fill copy)
{
	char *slot = gpu->shelf.memory + ticket % SHELF_SLOTS * SHELF_SLOT_BYTES;
	CUevent *used = &gpu->shelf.used[ticket % SHELF_SLOTS];

	copy.period = copy.size < SHELF_SLOT_BYTES ? copy.size : SHELF_SLOT_BYTES;
	if (copy.to) {
		copy.from = slot;
	} else {
		copy.to = slot;
		copy.size = copy.period;
	}
	if (*used ? CUDA(cuStreamWaitEvent, stream, *used, 0) :
		    CUDA(cuEventCreate, used, CU_EVENT_DISABLE_TIMING))
		return false;
	return !gpu_fill(gpu, stream, copy) && !CUDA(cuEventRecord, *used, stream);
}

uint64_t shelf_keep(struct gpu *gpu, CUstream stream, const void *data, uint64_t size)
{
	struct fill copy = { .from = data, .size = size, .width = 1 };
	struct shelf *shelf = &gpu->shelf;
	uint64_t ticket = 0;
	int mode;

	if (gpu_enter(gpu, &mode))
		return 0;
	pthread_mutex_lock(&lock);
	if (!stream_is_capturing(stream) && has_memory(shelf) &&
	    copy_in_turn(gpu, stream, ++shelf->tickets, copy))
		ticket = shelf->tickets;
	pthread_mutex_unlock(&lock);
	gpu_leave(mode);
	return ticket;
}

bool shelf_fetch(struct gpu *gpu, CUstream stream, uint64_t ticket, void *to, uint64_t size)
{
	struct fill copy = { .to = to, .size = size, .width = 1 };
	bool fetched;
	int mode;

	if (gpu_enter(gpu, &mode))
		return false;
	pthread_mutex_lock(&lock);
	fetched = gpu->shelf.tickets - ticket < SHELF_SLOTS && !stream_is_capturing(stream) &&
		  copy_in_turn(gpu, stream, ticket, copy);
	pthread_mutex_unlock(&lock);
	gpu_leave(mode);
	return fetched;
}
