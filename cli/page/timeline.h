/* SPDX-License-Identifier: MIT */
/* Lanes of bars over time. Bars too thin to see are merged, which bounds a timeline's size. */
#ifndef CLI_PAGE_TIMELINE_H
#define CLI_PAGE_TIMELINE_H

#include "cli/page/chart.h"

#define MAX_LANES 16
#define MAX_LANE_CLASSES 4

/* Its words are our own. Times are nanoseconds from the timeline's start. */
struct bar {
	const char *class, *name;
	double start, end;
	double bytes; /* or 0 */
};

struct lane {
	char name[32];
	const struct axis *axis;
	FILE *bars;
	char *text;
	size_t size;
	struct sliver {
		struct bar bar;
		double covered;
		size_t count;
	} slivers[MAX_LANE_CLASSES];
};

struct timeline {
	struct axis axis;
	struct lane lanes[MAX_LANES];
	size_t count;
};

void timeline_init(struct timeline *timeline, double length);
/* There must be room. */
struct lane *timeline_add_lane(struct timeline *timeline, const char *name);
/* Bars of one class come by their start. */
void lane_add(struct lane *lane, struct bar bar);
/* Also frees it. */
void timeline_write(FILE *out, struct timeline *timeline);

#endif
