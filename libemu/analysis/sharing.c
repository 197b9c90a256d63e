// SPDX-License-Identifier: MIT
#include "libemu/analysis/sharing.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

static void push(struct emu_sharer_heap *heap, struct emu_sharer *flow, double due)
{
	size_t hole = heap->count++;

	flow->due = due;
	for (; hole && heap->flow[(hole - 1) / 2]->due > due; hole = (hole - 1) / 2)
		heap->flow[hole] = heap->flow[(hole - 1) / 2];
	heap->flow[hole] = flow;
}

static struct emu_sharer *pop(struct emu_sharer_heap *heap)
{
	struct emu_sharer *first = heap->flow[0], *last = heap->flow[--heap->count];
	size_t hole = 0;

	for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
		if (child + 1 < heap->count && heap->flow[child + 1]->due < heap->flow[child]->due)
			child++;
		if (last->due <= heap->flow[child]->due)
			break;
		heap->flow[hole] = heap->flow[child];
		hole = child;
	}
	heap->flow[hole] = last;
	return first;
}

static double first_due(const struct emu_sharer_heap *heap)
{
	return heap->count ? heap->flow[0]->due : INFINITY;
}

int emu_sharing_init(struct emu_sharing *link, size_t capacity)
{
	*link = (struct emu_sharing){
		.delayed.flow = calloc(capacity + 1, sizeof(struct emu_sharer *)),
		.running.flow = calloc(capacity + 1, sizeof(struct emu_sharer *)),
	};
	return link->delayed.flow && link->running.flow ? 0 : -ENOMEM;
}

void emu_sharing_free(struct emu_sharing *link)
{
	free(link->delayed.flow);
	free(link->running.flow);
}

void emu_sharing_clear(struct emu_sharing *link)
{
	*link = (struct emu_sharing){ .delayed.flow = link->delayed.flow,
				      .running.flow = link->running.flow };
}

void emu_sharing_start(struct emu_sharing *link, struct emu_sharer *flow)
{
	push(&link->delayed, flow, link->now + flow->delay);
}

static void join(struct emu_sharing *link)
{
	struct emu_sharer *flow = pop(&link->delayed);

	link->out += flow->out;
	link->in += flow->in;
	push(&link->running, flow, link->progress + flow->work);
}

static struct emu_sharer *leave(struct emu_sharing *link)
{
	struct emu_sharer *flow = pop(&link->running);

	link->out -= flow->out;
	link->in -= flow->in;
	return flow;
}

struct emu_sharer *emu_sharing_run(struct emu_sharing *link, double until)
{
	for (;;) {
		double load = fmax(1, fmax(link->out, link->in));
		double end = link->now + fmax(first_due(&link->running) - link->progress, 0) * load;
		double start = first_due(&link->delayed);
		double next = fmin(until, fmin(start, end));

		if (isinf(next))
			return NULL;
		link->progress += (next - link->now) / load;
		link->busy += link->running.count ? next - link->now : 0;
		link->now = next;
		if (next == end)
			return leave(link);
		if (next != start)
			return NULL;
		join(link);
	}
}
