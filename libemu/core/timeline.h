/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Events in order of model time, in nanoseconds. A handler goes by its event's time, never by a
 * clock, so running late does not shift what follows. An event may be added in the past.
 */
#ifndef LIBEMU_CORE_TIMELINE_H
#define LIBEMU_CORE_TIMELINE_H

#include "libemu/core/platform.h"

struct emu_event {
	void (*fire)(struct emu_event *event);
	int64_t time;
	uint64_t order;		 /* among events of the same time */
	struct emu_event **heap; /* NULL unless pending */
	struct emu_event *child, *next, *prev;
};

/*
 * An engine wakes for alarms only. Quiet events, such as a packet in the middle of a message,
 * change nothing that the real rank can see, and are caught up with later. Starts zeroed.
 */
struct emu_timeline {
	struct emu_event *alarms, *quiet;
	uint64_t added;
	uint32_t limit; /* on the events of one emu_timeline_run(), or 0 */
};

/* A pending event is moved. */
void emu_timeline_alarm(struct emu_timeline *timeline, struct emu_event *event, int64_t time);
void emu_timeline_quiet(struct emu_timeline *timeline, struct emu_event *event, int64_t time);
void emu_event_cancel(struct emu_event *event);

static inline bool emu_event_pending(const struct emu_event *event)
{
	return event->heap != NULL;
}

/* EMU_NEVER if there is none. */
int64_t emu_timeline_next_alarm(const struct emu_timeline *timeline);

/* Fires all events up to and including @until. */
void emu_timeline_run(struct emu_timeline *timeline, int64_t until);

#endif
