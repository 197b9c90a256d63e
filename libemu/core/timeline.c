// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Pairing heaps: their links are in the events, so adding one cannot fail. */
#include "libemu/core/timeline.h"

static bool before(const struct emu_event *a, const struct emu_event *b)
{
	return a->time != b->time ? a->time < b->time : a->order < b->order;
}

/* A first child's prev is its parent. */
static struct emu_event *meld(struct emu_event *a, struct emu_event *b)
{
	struct emu_event *parent, *child;

	if (!a || !b)
		return a ? a : b;
	parent = before(a, b) ? a : b;
	child = parent == a ? b : a;
	child->prev = parent;
	child->next = parent->child;
	if (child->next)
		child->next->prev = child;
	parent->child = child;
	return parent;
}

static struct emu_event *meld_siblings(struct emu_event *first)
{
	struct emu_event *pairs = NULL, *root = NULL;

	while (first) {
		struct emu_event *second = first->next, *rest = second ? second->next : NULL;
		struct emu_event *pair = meld(first, second);

		pair->next = pairs;
		pairs = pair;
		first = rest;
	}
	while (pairs) {
		struct emu_event *rest = pairs->next;

		root = meld(root, pairs);
		pairs = rest;
	}
	return root;
}

void emu_event_cancel(struct emu_event *event)
{
	struct emu_event **heap = event->heap;

	if (!heap)
		return;
	if (*heap == event) {
		*heap = NULL;
	} else {
		if (event->prev->child == event)
			event->prev->child = event->next;
		else
			event->prev->next = event->next;
		if (event->next)
			event->next->prev = event->prev;
	}
	*heap = meld(*heap, meld_siblings(event->child));
	event->heap = NULL;
}

static void add(struct emu_timeline *timeline, struct emu_event **heap, struct emu_event *event,
		int64_t time)
{
	emu_event_cancel(event);
	event->time = time;
	event->order = timeline->added++;
	event->heap = heap;
	event->child = NULL;
	*heap = meld(*heap, event);
}

void emu_timeline_alarm(struct emu_timeline *timeline, struct emu_event *event, int64_t time)
{
	add(timeline, &timeline->alarms, event, time);
}

void emu_timeline_quiet(struct emu_timeline *timeline, struct emu_event *event, int64_t time)
{
	add(timeline, &timeline->quiet, event, time);
}

int64_t emu_timeline_next_alarm(const struct emu_timeline *timeline)
{
	return timeline->alarms ? timeline->alarms->time : EMU_NEVER;
}

void emu_timeline_run(struct emu_timeline *timeline, int64_t until)
{
	for (uint32_t fired = 0; !timeline->limit || fired < timeline->limit; fired++) {
		struct emu_event *event = timeline->alarms;

		if (!event || (timeline->quiet && before(timeline->quiet, event)))
			event = timeline->quiet;
		if (!event || event->time > until)
			return;
		emu_event_cancel(event);
		event->fire(event);
		emu_platform_yield();
	}
}
