// SPDX-License-Identifier: MIT
/* A profiler plugin for NCCL that prints a line at the end of each KernelCh event. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define EVENT_COLL (1 << 1)
#define EVENT_P2P (1 << 2)
#define EVENT_KERNEL_CHANNEL (1 << 6)
#define STATE_KERNEL_CHANNEL_STOP 22

/* Version 5 of the interface, with the one member of its union that is read here. */
struct description {
	uint64_t type;
	void *parent;
	int rank;
	struct {
		uint8_t channel;
		uint64_t gpu_time;
	} kernel;
};

struct event {
	unsigned int channel;
	uint64_t start, end;
	struct timespec seen;
};

/* NCCL reports a kernel only if its parent has a handle. */
static struct event other;

static int init(void **context, uint64_t comm, int *mask)
{
	*context = &other;
	*mask = EVENT_COLL | EVENT_P2P | EVENT_KERNEL_CHANNEL;
	return 0;
}

static int start_event(void *context, struct event **event, const struct description *description)
{
	*event = context;
	if (description->type != EVENT_KERNEL_CHANNEL)
		return 0;
	*event = malloc(sizeof(**event));
	if (!*event)
		abort();
	**event = (struct event){ .channel = description->kernel.channel,
				  .start = description->kernel.gpu_time };
	clock_gettime(CLOCK_MONOTONIC, &(*event)->seen);
	return 0;
}

static int record_state(struct event *event, int state, const uint64_t *gpu_time)
{
	if (state == STATE_KERNEL_CHANNEL_STOP)
		event->end = *gpu_time;
	return 0;
}

static int stop_event(struct event *event)
{
	if (event == &other)
		return 0;
	printf("{\"channel\": %u, \"start\": %" PRIu64 ", \"end\": %" PRIu64 ", \"seen\": %ld}\n",
	       event->channel, event->start, event->end,
	       event->seen.tv_sec * 1000000000 + event->seen.tv_nsec);
	free(event);
	return 0;
}

static int finalize(void *context)
{
	return context != &other;
}

const struct {
	const char *name;
	void *init, *start_event, *stop_event, *record_state, *finalize;
} ncclProfiler_v5 = { "kernel_events", init, start_event, stop_event, record_state, finalize };
