// SPDX-License-Identifier: MIT
/*
 * A graph is a chain of jobs in the order of their capture. That order satisfies every dependency
 * that a capture can express, so none is kept, and a launch only queues the jobs again.
 */
#include <stdatomic.h>
#include <stdlib.h>

#include "selftests/rig/cuda/stream.h"

struct CUuserObject_st {
	atomic_uint references;
	CUhostFn destroy;
	void *data;
};

struct holding {
	struct holding *next;
	CUuserObject object;
	unsigned int count;
};

struct CUgraphNode_st {
	CUgraphNode next;
	size_t position;
	struct job *job;
};

struct CUgraph_st {
	/* The program's, each executable graph's, and each unfinished launch's. */
	atomic_uint references;
	CUgraphNode first, last;
	size_t length;
	struct holding *holdings;

	CUgraph next_capture;
	unsigned long long id;
	CUstream origin;
	pthread_t thread;
	CUstreamCaptureMode mode;
	bool spoilt;
};

struct CUgraphExec_st {
	CUgraph graph;
	size_t length;
};

static CUgraph captures;
static _Thread_local CUstreamCaptureMode thread_mode = CU_STREAM_CAPTURE_MODE_GLOBAL;

CUresult cuUserObjectCreate(CUuserObject *object, void *data, CUhostFn destroy,
			    unsigned int references, unsigned int flags)
{
	*object = zalloc(sizeof(**object));
	**object = (struct CUuserObject_st){ references, destroy, data };
	return CUDA_SUCCESS;
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned int count)
{
	if (atomic_fetch_sub(&object->references, count) == count) {
		object->destroy(object->data);
		free(object);
	}
	return CUDA_SUCCESS;
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned int count,
				 unsigned int flags)
{
	struct holding *holding = zalloc(sizeof(*holding));

	if (!(flags & CU_GRAPH_USER_OBJECT_MOVE))
		object->references += count;
	pthread_mutex_lock(&streams_lock);
	*holding = (struct holding){ graph->holdings, object, count };
	graph->holdings = holding;
	return streams_unlock(CUDA_SUCCESS);
}

CUresult cuGraphDestroy(CUgraph graph)
{
	if (--graph->references)
		return CUDA_SUCCESS;
	while (graph->first) {
		CUgraphNode node = graph->first;

		graph->first = node->next;
		free(node->job);
		free(node);
	}
	while (graph->holdings) {
		struct holding *holding = graph->holdings;

		graph->holdings = holding->next;
		cuUserObjectRelease(holding->object, holding->count);
		free(holding);
	}
	free(graph);
	return CUDA_SUCCESS;
}

CUresult capture_append(CUgraph graph, struct job *job)
{
	CUgraphNode node = zalloc(sizeof(*node));

	node->job = job;
	node->position = graph->length++;
	*(graph->last ? &graph->last->next : &graph->first) = node;
	graph->last = node;
	return graph->spoilt ? CUDA_ERROR_STREAM_CAPTURE_INVALIDATED : CUDA_SUCCESS;
}

CUresult capture_refuse(CUgraph graph, CUresult reason)
{
	graph->spoilt = true;
	return reason;
}

unsigned long long capture_id(CUgraph graph)
{
	return graph->id;
}

CUgraph capture_find(unsigned long long id)
{
	CUgraph graph = captures;

	while (graph && graph->id != id)
		graph = graph->next_capture;
	return graph;
}

static bool forbids_unsafe_calls(CUgraph graph)
{
	if (thread_mode == CU_STREAM_CAPTURE_MODE_RELAXED)
		return false;
	if (pthread_equal(graph->thread, pthread_self()))
		return graph->mode != CU_STREAM_CAPTURE_MODE_RELAXED;
	return graph->mode == CU_STREAM_CAPTURE_MODE_GLOBAL && thread_mode == graph->mode;
}

CUresult capture_check_unsafe(void)
{
	CUresult result = CUDA_SUCCESS;

	pthread_mutex_lock(&streams_lock);
	for (CUgraph graph = captures; graph; graph = graph->next_capture)
		if (forbids_unsafe_calls(graph))
			result = capture_refuse(graph, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	return streams_unlock(result);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode *mode)
{
	CUstreamCaptureMode before = thread_mode;

	thread_mode = *mode;
	*mode = before;
	return CUDA_SUCCESS;
}

static CUresult begin_capture(CUstream stream, CUstreamCaptureMode mode)
{
	static unsigned long long last_id;
	CUgraph graph;

	if (stream == stream_of(CU_STREAM_LEGACY))
		return CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED;
	if (stream->capture)
		return CUDA_ERROR_ILLEGAL_STATE;
	graph = zalloc(sizeof(*graph));
	graph->references = 1;
	graph->id = ++last_id;
	graph->origin = stream;
	graph->thread = pthread_self();
	graph->mode = mode;
	graph->next_capture = captures;
	stream->capture = captures = graph;
	return CUDA_SUCCESS;
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode mode)
{
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(begin_capture(stream_of(stream), mode));
}

static CUresult end_capture(CUstream origin, CUgraph *graph)
{
	CUgraph *link = &captures;

	if (!origin->capture)
		return CUDA_ERROR_ILLEGAL_STATE;
	if (origin->capture->origin != origin)
		return capture_refuse(origin->capture, CUDA_ERROR_STREAM_CAPTURE_UNMATCHED);
	*graph = origin->capture;
	while (*link != *graph)
		link = &(*link)->next_capture;
	*link = (*graph)->next_capture;
	for (CUstream stream = streams; stream; stream = stream->next)
		if (stream->capture == *graph)
			stream->capture = NULL;
	return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph *graph)
{
	pthread_mutex_lock(&streams_lock);
	TRY(streams_unlock(end_capture(stream_of(stream), graph)));
	if (!(*graph)->spoilt)
		return CUDA_SUCCESS;
	cuGraphDestroy(*graph);
	*graph = NULL;
	return CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus *status, cuuint64_t *id,
				CUgraph *captured, const CUgraphNode **dependencies,
				const CUgraphEdgeData **edges, size_t *count)
{
	static const CUgraphEdgeData plain_edge;
	CUgraph graph;

	pthread_mutex_lock(&streams_lock);
	graph = stream_of(stream)->capture;
	*status = CU_STREAM_CAPTURE_STATUS_NONE;
	if (!graph)
		return streams_unlock(CUDA_SUCCESS);
	*status = graph->spoilt ? CU_STREAM_CAPTURE_STATUS_INVALIDATED :
				  CU_STREAM_CAPTURE_STATUS_ACTIVE;
	if (id)
		*id = graph->id;
	if (captured)
		*captured = graph;
	if (dependencies)
		*dependencies = &graph->last;
	if (edges)
		*edges = &plain_edge;
	if (count)
		*count = !!graph->last;
	return streams_unlock(CUDA_SUCCESS);
}

CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus *status)
{
	return cuStreamGetCaptureInfo(stream, status, NULL, NULL, NULL, NULL, NULL);
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode *dependencies,
					   const CUgraphEdgeData *edges, size_t count,
					   unsigned int flags)
{
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(stream_of(stream)->capture ? CUDA_SUCCESS : CUDA_ERROR_ILLEGAL_STATE);
}

/*
 * NCCL makes a node, asks what the capture depends on, and makes the node depend on that. In a
 * chain the answer is the node itself.
 */
CUresult cuGraphAddDependencies(CUgraph graph, const CUgraphNode *from, const CUgraphNode *to,
				const CUgraphEdgeData *edges, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (from[i]->position > to[i]->position)
			die("a graph's node depends on a later one");
	return CUDA_SUCCESS;
}

CUresult cuGraphAddEventRecordNode(CUgraphNode *node, CUgraph graph,
				   const CUgraphNode *dependencies, size_t count, CUevent event)
{
	struct job *job = job_create(NULL, NULL, 0);
	CUresult result;

	job->kind = JOB_RECORD;
	job->event = event;
	pthread_mutex_lock(&streams_lock);
	result = capture_append(graph, job);
	*node = graph->last;
	return streams_unlock(result);
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode *nodes, size_t *count)
{
	CUgraphNode node = graph->first;

	for (size_t i = 0; nodes && i < *count; i++) {
		nodes[i] = node;
		node = node ? node->next : NULL;
	}
	*count = nodes ? MIN(*count, graph->length) : graph->length;
	return CUDA_SUCCESS;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec *executable, CUgraph graph,
				     unsigned long long flags)
{
	*executable = zalloc(sizeof(**executable));
	**executable = (struct CUgraphExec_st){ graph, graph->length };
	graph->references++;
	return CUDA_SUCCESS;
}

CUresult cuGraphExecDestroy(CUgraphExec executable)
{
	cuGraphDestroy(executable->graph);
	free(executable);
	return CUDA_SUCCESS;
}

static CUresult replay(const struct job *job, CUstream stream)
{
	if (job->kind == JOB_RECORD)
		return event_record(job->event, stream, false);
	if (job->kind == JOB_WAIT)
		return event_await(job->event, stream, false);
	return stream_submit(stream, job_create(job->run, job->argument, job->size));
}

static void end_launch(void *graph)
{
	cuGraphDestroy(*(CUgraph *)graph);
}

static CUresult launch(CUgraphExec executable, CUstream stream)
{
	CUgraph graph = executable->graph;

	if (stream->capture)
		return capture_refuse(stream->capture, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	for (CUgraphNode node = graph->first; node && node->position < executable->length;
	     node = node->next)
		TRY(replay(node->job, stream));
	graph->references++;
	return stream_submit(stream, job_create(end_launch, &graph, sizeof(CUgraph)));
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream)
{
	pthread_mutex_lock(&streams_lock);
	return streams_unlock(launch(executable, stream_of(stream)));
}
