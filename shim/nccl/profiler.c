// SPDX-License-Identifier: MIT
/*
 * NCCL loads the shim again as its profiler plugin. Its events say what a kernel will send and
 * receive, in the order of the wire, and they fire on each replay of a graph too.
 */
#include <pthread.h>
#include <stdatomic.h>

#include "libemu/array.h"
#include "libemu/nccl/plan.h"
#include "shim/client.h"
#include "shim/cuda/clock.h"
#include "shim/memory.h"
#include "shim/nccl/communicator.h"
#include "shim/nccl/flow.h"
#include "shim/nccl/library.h"
#include "shim/nccl/profiler_abi.h"

/* A task's handle has, from the top: its communicator, two flags, and its number from 1. */
#define TASK_BITS 40
#define TASK_FLAGGED ((uintptr_t)1 << TASK_BITS)
#define TASK_RUNS_AHEAD ((uintptr_t)2 << TASK_BITS)
#define COMMUNICATOR_SHIFT (TASK_BITS + 2)

#define CALL_CAPTURED 1

static struct announcement about_task(enum announcement_type type, uintptr_t task)
{
	return (struct announcement){ .type = type,
				      .group = (uint32_t)(task >> COMMUNICATOR_SHIFT),
				      .id = task & (TASK_FLAGGED - 1) };
}

static int64_t host_time(uint64_t gpu_time)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct gpu_clock clock;
	int64_t time;

	pthread_mutex_lock(&lock);
	time = clock_to_host(&clock, gpu_time, now_ns());
	pthread_mutex_unlock(&lock);
	return time;
}

static uint32_t index_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++)
		if (names[i] && !strcmp(name, names[i]))
			return (uint32_t)i;
	unsupported(
		"NCCL has chosen %s, which the peers cannot play. They know Ring, Tree and PAT, "
		"in Simple and LL; see NCCL_ALGO and NCCL_PROTO",
		name ?: "something without a name");
}

static enum emu_op_kind kind_of(const char *function)
{
	static const char *const functions[EMU_OP_KINDS] = {
		[EMU_OP_ALL_REDUCE] = "AllReduce",
		[EMU_OP_REDUCE] = "Reduce",
		[EMU_OP_ALL_GATHER] = "AllGather",
		[EMU_OP_REDUCE_SCATTER] = "ReduceScatter",
		[EMU_OP_BROADCAST] = "Broadcast",
		[EMU_OP_SEND] = "Send",
		[EMU_OP_RECV] = "Recv",
	};

	return index_of(function, functions, EMU_LENGTH(functions));
}

/* A type's name has its bits. The one that NCCL has no name for is a byte. */
static uint64_t width_of(const char *type)
{
	return emu_max(strtol(type + strcspn(type, "123456789"), NULL, 10) / 8, 1);
}

static struct nccl_task collective_task(const struct communicator *communicator,
					const struct event *event)
{
	static const char *const algorithms[] = {
		[EMU_NCCL_RING] = "RING", [EMU_NCCL_TREE] = "TREE", [EMU_NCCL_PAT] = "PAT"
	};
	static const char *const protocols[] = {
		[EMU_NCCL_SIMPLE] = "SIMPLE", [EMU_NCCL_LL] = "LL"
	};
	const __auto_type told = &event->collective;
	struct nccl_task task = {
		.op = { .kind = kind_of(told->function), .width = width_of(told->type) },
		.kernel = told->group,
		.algorithm = index_of(told->algorithm, algorithms, EMU_LENGTH(algorithms)),
		.protocol = index_of(told->protocol, protocols, EMU_LENGTH(protocols)),
		.channels = told->channels,
	};

	task.op.bytes = task.bytes = told->count * task.op.width;
	if (task.op.kind == EMU_OP_ALL_GATHER || task.op.kind == EMU_OP_REDUCE_SCATTER)
		task.op.bytes *= communicator->ranks;
	if (emu_nccl_runs_ahead(task.op.kind))
		task.op.root = told->root;
	return task;
}

static struct nccl_task paired_task(const struct event *event)
{
	const __auto_type told = &event->paired;
	uint64_t bytes = told->count * width_of(told->type);

	return (struct nccl_task){
		.op = { kind_of(told->function), .root = told->peer, .bytes = bytes, .width = 1 },
		.kernel = told->group,
		.bytes = bytes,
		.algorithm = EMU_NCCL_P2P,
		.floating = strstr(told->type, "loat") != NULL,
		.channels = told->channels,
	};
}

static uintptr_t announce_task(struct communicator *communicator, uintptr_t call,
			       struct nccl_task task)
{
	uintptr_t handle =
		(uintptr_t)communicator->number << COMMUNICATOR_SHIFT | ++communicator->tasks;
	struct announcement announcement = about_task(ANNOUNCE_TASK, handle);

	if (welcome.miscounts_replays && call == CALL_CAPTURED && !communicator->captured)
		communicator->miscounted = true;
	task.miscounted = communicator->miscounted;
	task.op.ranks = communicator->ranks;
	task.op.rank = communicator->rank;
	announcement.task = task;
	announce(&announcement);
	return handle | (task.protocol == EMU_NCCL_LL ? TASK_FLAGGED : 0) |
	       (emu_nccl_runs_ahead(task.op.kind) ? TASK_RUNS_AHEAD : 0);
}

static int socket_of(const void *record, bool sends)
{
	void *connection = PEEK(void *, record, proxy_sub.connection);
	void *resources = PEEK(void *, connection, connection.resources);

	return PEEK(int,
		    sends ? PEEK(void *, resources, send_resources.net_comm) :
			    PEEK(void *, resources, recv_resources.net_comm),
		    net_comm.fd);
}

/* The handle lies in NCCL's own record of the operation, which has its socket and its sizes. */
static void announce_proxy_op(const uintptr_t *handle, const struct event *event)
{
	const char *record = (const char *)handle - welcome.layout.proxy_sub.event_handle.offset;
	struct announcement announcement = about_task(ANNOUNCE_PROXY_OP, event->parent);
	const __auto_type told = &event->proxy_op;
	const struct flow_op op = {
		.messages = told->messages,
		.first_step = event->parent & TASK_FLAGGED ?
				      &PEEK(const uint64_t, record, proxy_sub.base) :
				      NULL,
		.acknowledged = event->parent & TASK_RUNS_AHEAD,
	};

	announcement.proxy_op = (struct nccl_proxy_op){
		.channel = told->channel,
		.peer = told->peer,
		.sends = told->sends,
		.messages = told->messages,
		.port = flow_expect(socket_of(record, told->sends), told->sends, &op),
		.offset = PEEK(uint64_t, record, proxy_sub.loop_offset),
		.chunk_bytes = PEEK(uint64_t, record, proxy_sub.chunk_size),
		.most_bytes = PEEK(uint64_t, record, proxy_sub.bytes),
	};
	announce(&announcement);
}

static void announce_start(struct communicator *communicator, const struct event *event)
{
	struct announcement start = about_task(ANNOUNCE_KERNEL_START, event->parent);

	start.time = host_time(event->kernel_channel.gpu_time);
	if (atomic_exchange(&communicator->started, start.id) != start.id)
		announce(&start);
}

/* A send to oneself never reaches a socket, so it gets no handle. */
static ncclResult_t start_event(void *context, uintptr_t *handle, const struct event *event)
{
	struct communicator *communicator = context;

	*handle = 0;
	if (!communicator)
		return ncclSuccess;
	if (event->type == EVENT_COLLECTIVE_CALL || event->type == EVENT_PAIRED_CALL) {
		communicator->captured = event->type == EVENT_PAIRED_CALL ?
						 event->paired_call.captured :
						 event->collective_call.captured;
		*handle = communicator->captured ? CALL_CAPTURED : 0;
	} else if (event->type == EVENT_GROUP) {
		*handle = ++communicator->kernels;
	} else if (event->type == EVENT_COLLECTIVE) {
		*handle = announce_task(communicator, event->parent,
					collective_task(communicator, event));
	} else if (event->type == EVENT_PAIRED && event->paired.peer != (int)communicator->rank) {
		*handle = announce_task(communicator, event->parent, paired_task(event));
	} else if (event->type == EVENT_PROXY_OP && event->parent) {
		announce_proxy_op(handle, event);
	} else if (event->type == EVENT_KERNEL_CHANNEL && event->parent) {
		announce_start(communicator, event);
		*handle = event->parent;
	}
	return ncclSuccess;
}

static ncclResult_t record_state(uintptr_t task, int state, const uint64_t *gpu_time)
{
	struct announcement end = about_task(ANNOUNCE_KERNEL_END, task);

	if (!task || state != STATE_KERNEL_CHANNEL_STOP)
		return ncclSuccess;
	end.time = host_time(*gpu_time);
	/* An abort ends the kernel too, but not its operation. */
	if (communicator_was_aborted(end.group, end.time))
		return ncclSuccess;
	end.cpu = cpu_ns();
	announce(&end);
	memory_report(end.time);
	return ncclSuccess;
}

static ncclResult_t stop_event(uintptr_t handle)
{
	(void)handle;
	return ncclSuccess;
}

static ncclResult_t init(void **context, uint64_t hash, int *events, const char *name, int nodes,
			 int ranks, int rank, void *logger)
{
	(void)hash, (void)name, (void)nodes, (void)logger;
	*context = communicator_begin(context, ranks, rank);
	*events = EVENT_GROUP | EVENT_COLLECTIVE | EVENT_PAIRED | EVENT_PROXY_OP |
		  EVENT_KERNEL_CHANNEL;
	if (welcome.miscounts_replays)
		*events |= EVENT_COLLECTIVE_CALL | EVENT_PAIRED_CALL;
	return ncclSuccess;
}

static ncclResult_t finalize(void *context)
{
	if (context)
		communicator_end(context);
	return ncclSuccess;
}

extern const struct profiler profiler EXPORTED_AS("ncclProfiler_v5");
const struct profiler profiler = {
	"trainemu", init, start_event, stop_event, record_state, finalize
};
