// SPDX-License-Identifier: MIT
#include "selftests/rig/cuda/stream.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

#define HIGHEST_PRIORITY (-5)

static struct CUstream_st legacy = { .queued = PTHREAD_COND_INITIALIZER };

pthread_mutex_t streams_lock = PTHREAD_MUTEX_INITIALIZER;
CUstream streams = &legacy;

struct job *job_create(void (*run)(void *), const void *argument, size_t size)
{
	struct job *job = zalloc(sizeof(*job) + size);

	job->run = run;
	job->size = size;
	if (size)
		memcpy(job->argument, argument, size);
	return job;
}

void mark_wait(struct mark *mark)
{
	while (!mark->time)
		pthread_cond_wait(&mark->reached, &streams_lock);
}

void mark_put(struct mark *mark)
{
	if (mark && !--mark->references)
		free(mark);
}

static void carry_out(struct job *job)
{
	switch (job->kind) {
	case JOB_RUN:
		pthread_mutex_unlock(&streams_lock);
		job->run(job->argument);
		pthread_mutex_lock(&streams_lock);
		return;
	case JOB_RECORD:
		job->mark->time = gpu_clock();
		pthread_cond_broadcast(&job->mark->reached);
		break;
	case JOB_WAIT:
		mark_wait(job->mark);
		break;
	}
	mark_put(job->mark);
}

static void stream_free(CUstream stream)
{
	CUstream *link = &streams;

	while (*link != stream)
		link = &(*link)->next;
	*link = stream->next;
	free(stream);
}

static void *stream_main(void *argument)
{
	CUstream stream = argument;

	pthread_setname_np(pthread_self(), "rig stream");
	pthread_mutex_lock(&streams_lock);
	while (stream->first || !stream->destroyed) {
		struct job *job = stream->first;

		if (!job) {
			pthread_cond_wait(&stream->queued, &streams_lock);
			continue;
		}
		carry_out(job);
		stream->first = job->next;
		free(job);
	}
	stream_free(stream);
	pthread_mutex_unlock(&streams_lock);
	return NULL;
}

/* A GPU takes none of the program's signals. */
static void stream_start(CUstream stream)
{
	sigset_t all, before;
	pthread_t thread;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (pthread_create(&thread, NULL, stream_main, stream))
		die("cannot start a stream's thread");
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_detach(thread);
	stream->started = true;
}

static void enqueue(CUstream stream, struct job *job)
{
	if (stream->first)
		stream->last->next = job;
	else
		stream->first = job;
	stream->last = job;
	if (!stream->started)
		stream_start(stream);
	pthread_cond_signal(&stream->queued);
}

static void enqueue_mark(CUstream stream, enum job_kind kind, struct mark *mark)
{
	struct job *job = job_create(NULL, NULL, 0);

	job->kind = kind;
	job->mark = mark;
	mark->references++;
	enqueue(stream, job);
}

static struct mark *mark_end(CUstream stream)
{
	struct mark *mark = zalloc(sizeof(*mark));

	mark->references = 1;
	pthread_cond_init(&mark->reached, NULL);
	if (stream->first)
		enqueue_mark(stream, JOB_RECORD, mark);
	else
		mark->time = gpu_clock();
	return mark;
}

void stream_await(CUstream stream, struct mark *mark)
{
	if (mark && !mark->time)
		enqueue_mark(stream, JOB_WAIT, mark);
}

/* The legacy stream and the blocking streams wait for each other's earlier work. */
static bool follows(CUstream stream, CUstream other)
{
	return (stream == &legacy) != (other == &legacy) &&
	       !((stream->flags | other->flags) & CU_STREAM_NON_BLOCKING);
}

static void follow_others(CUstream stream)
{
	if (stream->flags & CU_STREAM_NON_BLOCKING)
		return;
	for (CUstream other = streams; other; other = other->next) {
		if (other->first && follows(stream, other)) {
			struct mark *mark = mark_end(other);

			stream_await(stream, mark);
			mark_put(mark);
		}
	}
}

struct mark *stream_mark(CUstream stream)
{
	follow_others(stream);
	return mark_end(stream);
}

static CUresult check_legacy(CUstream stream)
{
	for (CUstream other = streams; stream == &legacy && other; other = other->next)
		if (other->capture && follows(stream, other))
			return capture_refuse(other->capture, CUDA_ERROR_STREAM_CAPTURE_IMPLICIT);
	return CUDA_SUCCESS;
}

CUresult stream_submit(CUstream stream, struct job *job)
{
	CUresult result = check_legacy(stream);

	if (result) {
		free(job);
		return result;
	}
	if (stream->capture)
		return capture_append(stream->capture, job);
	follow_others(stream);
	enqueue(stream, job);
	return CUDA_SUCCESS;
}

static CUstream stream_create(unsigned int flags, int priority)
{
	static unsigned long long last_id;
	CUstream stream = zalloc(sizeof(*stream));

	pthread_cond_init(&stream->queued, NULL);
	stream->id = ++last_id;
	stream->flags = flags;
	stream->priority = MIN(MAX(priority, HIGHEST_PRIORITY), 0);
	stream->next = streams;
	streams = stream;
	return stream;
}

CUstream stream_of(CUstream handle)
{
	static _Thread_local CUstream own;

	if (!handle || handle == CU_STREAM_LEGACY)
		return &legacy;
	if (handle != CU_STREAM_PER_THREAD)
		return handle;
	if (!own)
		own = stream_create(CU_STREAM_DEFAULT, 0);
	return own;
}

CUresult stream_run(CUstream stream, void (*run)(void *), const void *argument, size_t size)
{
	TRY(context_check());
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(stream_submit(stream_of(stream), job_create(run, argument, size)));
}

bool stream_is_idle(CUstream handle)
{
	CUstream stream;
	bool idle;

	pthread_mutex_lock(&streams_lock);
	stream = stream_of(handle);
	idle = !stream->first && !stream->capture;
	for (CUstream other = streams; idle && other; other = other->next)
		idle = !follows(stream, other) || (!other->first && !other->capture);
	pthread_mutex_unlock(&streams_lock);
	return idle;
}

CUresult cuStreamCreateWithPriority(CUstream *stream, unsigned int flags, int priority)
{
	TRY(context_check());
	pthread_mutex_lock(&streams_lock);
	*stream = stream_create(flags, priority);
	return streams_unlock(CUDA_SUCCESS);
}

CUresult cuStreamCreate(CUstream *stream, unsigned int flags)
{
	return cuStreamCreateWithPriority(stream, flags, 0);
}

CUresult cuStreamDestroy(CUstream stream)
{
	if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
		return CUDA_ERROR_INVALID_HANDLE;
	pthread_mutex_lock(&streams_lock);
	stream->destroyed = true;
	stream->capture = NULL;
	if (stream->started)
		pthread_cond_signal(&stream->queued);
	else
		stream_free(stream);
	return streams_unlock(CUDA_SUCCESS);
}

static CUresult check_uncaptured(CUstream stream)
{
	if (stream->capture)
		return capture_refuse(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	return check_legacy(stream);
}

static CUresult synchronize(CUstream stream)
{
	struct mark *mark;

	TRY(check_uncaptured(stream));
	mark = stream_mark(stream);
	mark_wait(mark);
	mark_put(mark);
	return CUDA_SUCCESS;
}

CUresult cuStreamSynchronize(CUstream stream)
{
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(synchronize(stream_of(stream)));
}

CUresult cuStreamQuery(CUstream stream)
{
	pthread_mutex_lock(&streams_lock);
	TRY(streams_unlock(check_uncaptured(stream_of(stream))));
	return stream_is_idle(stream) ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult cuCtxSynchronize(void)
{
	struct mark **marks;
	size_t count = 0;
	CUstream stream;

	TRY(context_check());
	TRY(capture_check_unsafe());
	pthread_mutex_lock(&streams_lock);
	for (stream = streams; stream; stream = stream->next)
		count++;
	/* All are marked first, since streams come and go during a wait. */
	marks = zalloc(count * sizeof(struct mark *));
	for (count = 0, stream = streams; stream; stream = stream->next)
		marks[count++] = mark_end(stream);
	while (count--) {
		mark_wait(marks[count]);
		mark_put(marks[count]);
	}
	free(marks);
	return streams_unlock(CUDA_SUCCESS);
}

CUresult cuCtxGetStreamPriorityRange(int *least, int *greatest)
{
	if (least)
		*least = 0;
	if (greatest)
		*greatest = HIGHEST_PRIORITY;
	return CUDA_SUCCESS;
}

CUresult cuStreamGetPriority(CUstream stream, int *priority)
{
	pthread_mutex_lock(&streams_lock);
	*priority = stream_of(stream)->priority;
	return streams_unlock(CUDA_SUCCESS);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned int *flags)
{
	pthread_mutex_lock(&streams_lock);
	*flags = stream_of(stream)->flags;
	return streams_unlock(CUDA_SUCCESS);
}

CUresult cuStreamGetId(CUstream stream, unsigned long long *id)
{
	pthread_mutex_lock(&streams_lock);
	*id = stream_of(stream)->id;
	return streams_unlock(CUDA_SUCCESS);
}

/* The special handles mean a stream of the current context, so they need one. */
CUresult cuStreamGetCtx(CUstream stream, CUcontext *context)
{
	if (!stream || stream == CU_STREAM_LEGACY || stream == CU_STREAM_PER_THREAD)
		TRY(context_check());
	*context = primary_context();
	return CUDA_SUCCESS;
}

struct host_call {
	CUhostFn function;
	void *data;
};

static void call_host(void *argument)
{
	const struct host_call *call = argument;

	call->function(call->data);
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void *data)
{
	struct host_call call = { function, data };

	return stream_run(stream, call_host, &call, sizeof(call));
}
