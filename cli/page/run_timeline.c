// SPDX-License-Identifier: MIT
/* What the real rank did in one step. */
#include <sys/param.h>

#include "cli/page/run.h"
#include "cli/page/timeline.h"

/* A group has as many lanes as it runs operations at once. */
struct op_lanes {
	struct timeline *timeline;
	size_t first;
	uint32_t group[MAX_LANES];
	int64_t free_at[MAX_LANES];
};

static void add_job(struct timeline *timeline, const struct emu_record *record,
		    struct emu_span span)
{
	struct lane *compute = timeline_add_lane(timeline, "compute");
	struct lane *waiting = timeline_add_lane(timeline, "waiting");
	double since = 0, length = span.end - span.start;

	for (size_t i = 0; i < record->nr_waits && record->waits[i].start < span.end; i++) {
		double start = MAX(record->waits[i].start - span.start, 0);
		double end = MIN(record->waits[i].end - span.start, length);

		if (end <= 0)
			continue;
		if (start > since)
			lane_add(compute, (struct bar){ "compute", "compute", since, start, 0 });
		lane_add(waiting, (struct bar){ "exposed", "waiting", start, end, 0 });
		since = end;
	}
	if (since < length)
		lane_add(compute, (struct bar){ "compute", "compute", since, length, 0 });
}

static struct lane *take_lane(struct op_lanes *lanes, uint32_t group, struct emu_span span)
{
	struct timeline *timeline = lanes->timeline;
	size_t i = lanes->first;
	char name[32];

	while (i < timeline->count && i < MAX_LANES - 1 &&
	       (lanes->group[i] != group || lanes->free_at[i] > span.start))
		i++;
	if (i == timeline->count) {
		snprintf(name, sizeof(name), i < MAX_LANES - 1 ? "group %u" : "others", group);
		timeline_add_lane(timeline, name);
	}
	lanes->group[i] = group;
	lanes->free_at[i] = span.end;
	return &timeline->lanes[i];
}

/* Returns whether any waited for a late peer. */
static bool add_operations(struct timeline *timeline, const struct emu_record *record,
			   struct emu_span span)
{
	struct op_lanes lanes = { timeline, .first = timeline->count };
	bool late = false;

	for (size_t i = 0; i < record->nr_ops && record->ops[i].issue <= span.end; i++) {
		const struct emu_record_op *op = &record->ops[i];
		struct emu_span own = { op->start, emu_op_finished(op) ? op->end : record->end };
		double start = own.start - span.start, end = own.end - span.start;
		double lag = emu_has_late_peers(record) ? MIN(MAX(op->lag, 0), end - start) : 0;
		struct lane *lane;

		if (own.start > span.end || own.end < span.start ||
		    (own.end > own.start && (own.end == span.start || own.start == span.end)))
			continue;
		lane = take_lane(&lanes, op->group, own);
		if (lag)
			lane_add(lane, (struct bar){ "late", "late peer", start, start + lag, 0 });
		late |= lag > 0;
		lane_add(lane, (struct bar){ "operation", emu_op_name(op->op.kind), start + lag,
					     end, op->op.bytes });
	}
	return late;
}

void page_run_timeline(FILE *out, const struct run *run)
{
	const struct emu_analysis *analysis = &run->analysis;
	struct emu_span span = analysis->step_use.span;
	struct timeline timeline;
	bool late;

	timeline_init(&timeline, span.end - span.start);
	if (emu_record_has_waits(&run->record))
		add_job(&timeline, &run->record, span);
	late = add_operations(&timeline, &run->record, span);
	fprintf(out, "<h2>%s</h2>\n", analysis->typical ? "One step" : "Timeline");
	timeline_write(out, &timeline);
	fputs("<p class=note>", out);
	if (analysis->typical)
		fprintf(out, "Step %td, the most typical. ",
			analysis->typical - analysis->steps.step + 2);
	fprintf(out, "%s%sA bar gives its size and time under the pointer.</p>\n",
		late ? "Grey is the time until the last peer has joined in. " : "",
		emu_record_has_waits(&run->record) ?
			"" :
			"Of NCCL's operations, a trace has only the moment of the call. ");
}
