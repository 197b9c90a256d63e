// SPDX-License-Identifier: MIT
#include "cli/page/timeline.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"

/* Percentages of the width. */
#define THINNEST 0.2
#define THINNEST_EDGED 1.5
#define THINNEST_NAMED 6

#define FAINTEST 0.15
/* Only bars that lie on top of each other can be so many. */
#define MAX_LANE_BYTES (256 << 10)

void timeline_init(struct timeline *timeline, double length)
{
	*timeline = (struct timeline){ .axis = { .max = fmax(length, 1), .spell = as_time } };
}

struct lane *timeline_add_lane(struct timeline *timeline, const char *name)
{
	struct lane *lane = &timeline->lanes[timeline->count++];

	snprintf(lane->name, sizeof(lane->name), "%s", name);
	lane->axis = &timeline->axis;
	lane->bars = must(open_memstream(&lane->text, &lane->size));
	return lane;
}

static double width_of(const struct lane *lane, double start, double end)
{
	return axis_place(lane->axis, end) - axis_place(lane->axis, start);
}

static void write_bar(struct lane *lane, const struct bar *bar, size_t count, double covered)
{
	double width = width_of(lane, bar->start, bar->end);
	FILE *out = lane->bars;

	if (ftell(out) > MAX_LANE_BYTES)
		return;
	fprintf(out, "<i class=\"%s%s\" style=\"left:%.2f%%;width:%.2f%%", bar->class,
		width >= THINNEST_EDGED ? " edged" : "", axis_place(lane->axis, bar->start), width);
	if (count > 1)
		fprintf(out, ";opacity:%.2f\" title=\"%s and %zu more",
			fmin(fmax(covered / (bar->end - bar->start), FAINTEST), 1), bar->name,
			count - 1);
	else
		fprintf(out, "\" title=\"%s%s%s", bar->name, bar->bytes ? " of " : "",
			bar->bytes ? as_size(bar->bytes).text : "");
	fprintf(out, ": %s\">%s</i>", as_time(covered).text,
		width >= THINNEST_NAMED ? bar->name : "");
}

static void flush(struct lane *lane, struct sliver *sliver)
{
	if (sliver->count)
		write_bar(lane, &sliver->bar, sliver->count, sliver->covered);
	sliver->count = 0;
}

static struct sliver *sliver_for(struct lane *lane, const char *class)
{
	struct sliver *sliver = lane->slivers;

	while (sliver < lane->slivers + MAX_LANE_CLASSES - 1 && sliver->bar.class &&
	       strcmp(sliver->bar.class, class) != 0)
		sliver++;
	return sliver;
}

void lane_add(struct lane *lane, struct bar bar)
{
	struct sliver *sliver = sliver_for(lane, bar.class);

	if (!(bar.end >= bar.start && bar.end >= 0 && bar.start <= lane->axis->max))
		return;
	if (width_of(lane, bar.start, bar.end) >= THINNEST) {
		write_bar(lane, &bar, 1, bar.end - bar.start);
		return;
	}
	if (width_of(lane, sliver->bar.start, bar.start) >= THINNEST)
		flush(lane, sliver);
	if (!sliver->count)
		*sliver = (struct sliver){ .bar = bar };
	sliver->bar.end = fmax(sliver->bar.end, bar.end);
	sliver->covered += bar.end - bar.start;
	sliver->count++;
}

void timeline_write(FILE *out, struct timeline *timeline)
{
	fputs("<figure class=timeline>\n", out);
	for (struct lane *lane = timeline->lanes; lane < timeline->lanes + timeline->count;
	     lane++) {
		for (int i = 0; i < MAX_LANE_CLASSES; i++)
			flush(lane, &lane->slivers[i]);
		fprintf(out, "<div class=lane><span>%s</span><div class=track>%s</div></div>\n",
			lane->name, close_text(lane->bars, &lane->text));
		free(lane->text);
	}
	axis_write_x(out, &timeline->axis);
	fputs("</figure>\n", out);
}
