/* SPDX-License-Identifier: MIT */
/* Version 5 of NCCL's interface for profilers, as far as the shim needs it. */
#ifndef SHIM_NCCL_PROFILER_ABI_H
#define SHIM_NCCL_PROFILER_ABI_H

#include <stdbool.h>
#include <stdint.h>

#include "shim/nccl/abi.h"

enum event_type {
	EVENT_GROUP = 1, /* what one kernel will run */
	EVENT_COLLECTIVE = 2,
	EVENT_PAIRED = 4,
	EVENT_PROXY_OP = 8,
	EVENT_KERNEL_CHANNEL = 64,
	EVENT_COLLECTIVE_CALL = 512, /* the parent of a collective, on every replay too */
	EVENT_PAIRED_CALL = 1024,
};

#define STATE_KERNEL_CHANNEL_STOP 22

/* Handles are the plugin's own to choose, and are numbers here. */
struct event {
	uint64_t type;
	uintptr_t parent;
	int rank;
	union {
		struct {
			const char *function;
			size_t count;
			const char *type;
			int root;
			void *stream;
			bool captured;
		} collective_call;
		struct {
			const char *function;
			size_t count;
			const char *type;
			void *stream;
			bool captured;
		} paired_call;
		struct {
			uint64_t sequence;
			const char *function;
			const void *input, *output;
			size_t count;
			int root;
			const char *type;
			uint8_t channels, warps;
			const char *algorithm, *protocol;
			uintptr_t group;
		} collective;
		struct {
			const char *function;
			const void *buffer;
			const char *type;
			size_t count;
			int peer;
			uint8_t channels;
			uintptr_t group;
		} paired;
		struct {
			int pid;
			uint8_t channel;
			int peer, messages, chunk, sends;
		} proxy_op;
		struct {
			uint8_t channel;
			uint64_t gpu_time;
		} kernel_channel;
	};
};

struct profiler {
	const char *name;
	ncclResult_t (*init)(void **context, uint64_t hash, int *events, const char *name,
			     int nodes, int ranks, int rank, void *logger);
	ncclResult_t (*start)(void *context, uintptr_t *handle, const struct event *event);
	ncclResult_t (*stop)(uintptr_t handle);
	ncclResult_t (*record)(uintptr_t handle, int state, const uint64_t *gpu_time);
	ncclResult_t (*finalize)(void *context);
};

#endif
