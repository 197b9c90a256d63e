// SPDX-License-Identifier: MIT
#include <stdlib.h>

#include "selftests/rig/cuda/stream.h"

struct CUevent_st {
	unsigned int flags;
	/* Where it was last recorded: at a mark, in a capture, or nowhere yet. */
	struct mark *mark;
	unsigned long long capture;
};

CUresult cuEventCreate(CUevent *event, unsigned int flags)
{
	TRY(context_check());
	*event = zalloc(sizeof(**event));
	(*event)->flags = flags;
	return CUDA_SUCCESS;
}

CUresult cuEventDestroy(CUevent event)
{
	if (!event)
		return CUDA_ERROR_INVALID_HANDLE;
	pthread_mutex_lock(&streams_lock);
	mark_put(event->mark);
	free(event);
	return streams_unlock(CUDA_SUCCESS);
}

static CUresult capture_event(CUgraph graph, enum job_kind kind, CUevent event)
{
	struct job *job = job_create(NULL, NULL, 0);

	job->kind = kind;
	job->event = event;
	return capture_append(graph, job);
}

CUresult event_record(CUevent event, CUstream stream, bool external)
{
	if (stream->capture && external)
		return capture_event(stream->capture, JOB_RECORD, event);
	mark_put(event->mark);
	event->mark = stream->capture ? NULL : stream_mark(stream);
	event->capture = stream->capture ? capture_id(stream->capture) : 0;
	return CUDA_SUCCESS;
}

/* Waiting for a captured event is how a stream joins a capture. */
CUresult event_await(CUevent event, CUstream stream, bool external)
{
	CUgraph source = capture_find(event->capture);

	if (!stream->capture) {
		stream->capture = source;
		stream_await(stream, event->mark);
		return CUDA_SUCCESS;
	}
	if (external)
		return capture_event(stream->capture, JOB_WAIT, event);
	if (source && source != stream->capture)
		return capture_refuse(stream->capture, CUDA_ERROR_STREAM_CAPTURE_MERGE);
	if (event->mark && !event->mark->time)
		return capture_refuse(stream->capture, CUDA_ERROR_STREAM_CAPTURE_ISOLATION);
	return CUDA_SUCCESS;
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned int flags)
{
	if (!event)
		return CUDA_ERROR_INVALID_HANDLE;
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(
		event_record(event, stream_of(stream), flags & CU_EVENT_RECORD_EXTERNAL));
}

CUresult cuEventRecord(CUevent event, CUstream stream)
{
	return cuEventRecordWithFlags(event, stream, 0);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned int flags)
{
	if (!event)
		return CUDA_ERROR_INVALID_HANDLE;
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(
		event_await(event, stream_of(stream), flags & CU_EVENT_WAIT_EXTERNAL));
}

static CUresult query(CUevent event)
{
	CUgraph graph = capture_find(event->capture);

	if (graph)
		return capture_refuse(graph, CUDA_ERROR_CAPTURED_EVENT);
	return event->mark && !event->mark->time ? CUDA_ERROR_NOT_READY : CUDA_SUCCESS;
}

CUresult cuEventQuery(CUevent event)
{
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(query(event));
}

CUresult cuEventSynchronize(CUevent event)
{
	struct mark *mark;
	CUresult result;

	pthread_mutex_lock(&streams_lock);
	result = query(event);
	if (result != CUDA_ERROR_NOT_READY)
		return streams_unlock(result);
	/* The event may be recorded again, or destroyed, meanwhile. */
	mark = event->mark;
	mark->references++;
	mark_wait(mark);
	mark_put(mark);
	return streams_unlock(CUDA_SUCCESS);
}

static CUresult elapsed(float *milliseconds, CUevent start, CUevent end)
{
	if (!start->mark || !end->mark || ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING))
		return CUDA_ERROR_INVALID_HANDLE;
	if (!start->mark->time || !end->mark->time)
		return CUDA_ERROR_NOT_READY;
	*milliseconds = (end->mark->time - start->mark->time) / 1e6;
	return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float *milliseconds, CUevent start, CUevent end)
{
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(elapsed(milliseconds, start, end));
}

/* The driver keeps the first version for programs that also run on an older one. */
#undef cuEventElapsedTime
typeof(cuEventElapsedTime_v2) cuEventElapsedTime __attribute__((alias("cuEventElapsedTime_v2")));
