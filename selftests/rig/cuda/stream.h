/* SPDX-License-Identifier: MIT */
/* A stream is a thread with a queue. While it is captured, its jobs go into a graph instead. */
#ifndef SELFTESTS_RIG_CUDA_STREAM_H
#define SELFTESTS_RIG_CUDA_STREAM_H

#include <pthread.h>
#include <stdalign.h>

#include "selftests/rig/cuda/driver.h"

/* A point in a stream's queue. */
struct mark {
	unsigned int references;
	/* On the GPU's clock; 0 until the stream gets there. */
	int64_t time;
	pthread_cond_t reached;
};

struct job {
	struct job *next;
	enum job_kind {
		JOB_RUN,
		JOB_RECORD,
		JOB_WAIT,
	} kind;
	union {
		void (*run)(void *argument);
		/* To record or wait for: a mark in a stream, an event in a graph. */
		struct mark *mark;
		CUevent event;
	};
	size_t size;
	alignas(16) char argument[];
};

struct CUstream_st {
	CUstream next;
	/* A job stays first while it runs. */
	struct job *first, *last;
	pthread_cond_t queued;
	unsigned long long id;
	unsigned int flags;
	int priority;
	bool started, destroyed;
	CUgraph capture;
};

/* Runs @run with a copy of @argument, in the stream's order. */
CUresult stream_run(CUstream stream, void (*run)(void *), const void *argument, size_t size);
/* Whether work that is queued now would start at once. */
bool stream_is_idle(CUstream stream);
/* Fails, and spoils the capture, where a call that may synchronize would. */
CUresult capture_check_unsafe(void);

/* Guards all streams, marks, events and graphs. Callers of the functions below hold it. */
extern pthread_mutex_t streams_lock;
extern CUstream streams;

static inline CUresult streams_unlock(CUresult result)
{
	pthread_mutex_unlock(&streams_lock);
	return result;
}

struct job *job_create(void (*run)(void *), const void *argument, size_t size);
CUstream stream_of(CUstream handle);
/* Queues or captures @job, and takes it over. */
CUresult stream_submit(CUstream stream, struct job *job);
struct mark *stream_mark(CUstream stream);
void stream_await(CUstream stream, struct mark *mark);
void mark_wait(struct mark *mark);
void mark_put(struct mark *mark);

CUresult event_record(CUevent event, CUstream stream, bool external);
CUresult event_await(CUevent event, CUstream stream, bool external);

CUresult capture_append(CUgraph graph, struct job *job);
/* Spoils the capture and returns @reason. */
CUresult capture_refuse(CUgraph graph, CUresult reason);
unsigned long long capture_id(CUgraph graph);
/* NULL once it has ended. */
CUgraph capture_find(unsigned long long id);

#endif
