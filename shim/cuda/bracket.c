// SPDX-License-Identifier: MIT
#include "shim/cuda/bracket.h"

#include <pthread.h>

#include "libemu/core/list.h"
#include "shim/client.h"
#include "shim/cuda/clock.h"
#include "shim/memory.h"
#include "shim/thread.h"

/* Far more than a stream can have queued. */
#define MAX_BRACKETS 8192

struct bracket {
	struct emu_list node;
	CUstream stream;
	CUevent start, end;
	bool queues;
	int64_t called, returned;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t more = PTHREAD_COND_INITIALIZER;
static struct emu_list closed = { &closed, &closed }, spare = { &spare, &spare };
static unsigned int nr_brackets;

static struct gpu *_Atomic nccl_gpu;
static _Atomic(CUstream) compute_stream;
static _Atomic bool has_stream, failed;
static _Thread_local bool trains;

void bracket_set_gpu(struct gpu *gpu)
{
	trains = true;
	if (!nccl_gpu)
		nccl_gpu = gpu;
}

void bracket_set_stream(CUstream stream)
{
	if (!nccl_gpu || stream_is_capturing(stream))
		return;
	compute_stream = stream;
	trains = true;
	has_stream = true;
}

bool is_training_thread(void)
{
	return trains;
}

bool is_compute_stream(CUstream stream)
{
	return stream == compute_stream ||
	       (stream_is_default(stream) && stream_is_default(compute_stream));
}

static void shelve(struct emu_list *list, struct bracket *bracket)
{
	pthread_mutex_lock(&lock);
	emu_list_append(list, &bracket->node);
	if (list == &closed)
		pthread_cond_signal(&more);
	pthread_mutex_unlock(&lock);
}

static struct bracket *take_closed(void)
{
	struct bracket *bracket;

	pthread_mutex_lock(&lock);
	while (!(bracket = emu_list_first(&closed, struct bracket, node)))
		pthread_cond_wait(&more, &lock);
	emu_list_remove(&bracket->node);
	pthread_mutex_unlock(&lock);
	return bracket;
}

static int64_t nanoseconds(float milliseconds)
{
	return (int64_t)(milliseconds * 1e6);
}

/* CUDA gives only the time between two events, so each bracket is dated from the one before. */
static void *follow_brackets(void *unused)
{
	struct bracket *bracket, *previous = NULL;
	struct gpu_clock clock = {};
	uint64_t gpu_time = 0;
	int mode;

	(void)unused;
	failed = gpu_enter(nccl_gpu, &mode);
	for (; !failed; previous = bracket) {
		struct announcement done = { .type = ANNOUNCE_BRACKET };
		float length, since = 0;

		bracket = take_closed();
		/* These fail when the process exits. */
		if (CUDA_QUIETLY(cuEventSynchronize, bracket->end) ||
		    CUDA_QUIETLY(cuEventElapsedTime, &length, bracket->start, bracket->end) ||
		    (previous &&
		     CUDA_QUIETLY(cuEventElapsedTime, &since, previous->end, bracket->end)))
			break;
		gpu_time += nanoseconds(since);
		done.time = clock_to_host(&clock, gpu_time, now_ns());
		done.since = emu_max(done.time - nanoseconds(length), 0);
		done.called = bracket->queues ? bracket->called : 0;
		done.returned = bracket->queues ? bracket->returned : 0;
		announce(&done);
		if (previous)
			shelve(&spare, previous);
	}
	failed = true;
	return NULL;
}

static struct bracket *make_bracket(void)
{
	struct bracket *bracket = scratch_alloc(sizeof(*bracket));

	if (!nr_brackets++ && !thread_start(follow_brackets, NULL))
		failed = true;
	if (!CUDA(cuEventCreate, &bracket->start, 0) &&
	    !CUDA(cuEventCreate, &bracket->end, CU_EVENT_BLOCKING_SYNC))
		return bracket;
	scratch_free(bracket, sizeof(*bracket));
	failed = true;
	return NULL;
}

static struct bracket *take_spare(void)
{
	struct bracket *bracket;

	pthread_mutex_lock(&lock);
	bracket = emu_list_first(&spare, struct bracket, node);
	if (bracket)
		emu_list_remove(&bracket->node);
	else if (nr_brackets < MAX_BRACKETS)
		bracket = make_bracket();
	pthread_mutex_unlock(&lock);
	return bracket;
}

struct bracket *bracket_open(bool queues)
{
	CUstream stream = compute_stream;
	struct bracket *bracket;
	int mode;

	if (!has_stream || failed || !connected() || gpu_enter(nccl_gpu, &mode))
		return NULL;
	bracket = stream_is_capturing(stream) ? NULL : take_spare();
	if (bracket) {
		bracket->stream = stream;
		bracket->queues = queues;
		bracket->called = now_ns();
		failed |= CUDA(cuEventRecord, bracket->start, stream) != 0;
	}
	gpu_leave(mode);
	return bracket;
}

void bracket_close(struct bracket **bracket)
{
	int mode;

	if (!*bracket || gpu_enter(nccl_gpu, &mode))
		return;
	(*bracket)->returned = now_ns();
	/* By waiting for an event, the stream may have joined a capture. */
	if (stream_is_capturing((*bracket)->stream) ||
	    CUDA(cuEventRecord, (*bracket)->end, (*bracket)->stream))
		shelve(&spare, *bracket);
	else
		shelve(&closed, *bracket);
	gpu_leave(mode);
}
