/* SPDX-License-Identifier: MIT */
/*
 * Operations that share one link, as a fluid. Alone, each takes its own time and uses a part of
 * each direction. When together they ask for more than there is, all slow down alike.
 */
#ifndef LIBEMU_ANALYSIS_SHARING_H
#define LIBEMU_ANALYSIS_SHARING_H

#include <stddef.h>

struct emu_sharer {
	double delay;	/* before it first uses the link */
	double work;	/* its time after that, alone */
	double out, in; /* the part of each direction that it then uses, 0 to 1 */
	double due;	/* the link's own */
};

struct emu_sharer_heap {
	struct emu_sharer **flow;
	size_t count;
};

struct emu_sharing {
	double now;
	double progress; /* the work that a flow would have done, had it run all along */
	double busy;	 /* the time in which any has run */
	double out, in;
	struct emu_sharer_heap delayed; /* by now */
	struct emu_sharer_heap running; /* by progress */
};

/* With room for @capacity flows at once. Returns 0 or -ENOMEM; either way it is to be freed. */
int emu_sharing_init(struct emu_sharing *link, size_t capacity);
void emu_sharing_free(struct emu_sharing *link);

/* Back to time 0, without flows. */
void emu_sharing_clear(struct emu_sharing *link);
void emu_sharing_start(struct emu_sharing *link, struct emu_sharer *flow);

/* Runs until a flow ends, and returns it; or NULL at @until, which may be INFINITY. */
struct emu_sharer *emu_sharing_run(struct emu_sharing *link, double until);

#endif
