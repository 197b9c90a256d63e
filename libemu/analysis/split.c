// SPDX-License-Identifier: MIT
#include "libemu/analysis/split.h"

#include <errno.h>
#include <stdlib.h>

static int split_each(const struct emu_record *record, struct emu_steps *steps)
{
	struct emu_span *busy = calloc(record->nr_waits + record->nr_ops + 1, sizeof(*busy));
	size_t n = 0, wait = 0;

	if (!busy)
		return -ENOMEM;
	/* Mostly in order, which spares a sort. */
	for (size_t i = 0; i < record->nr_ops; i++) {
		const struct emu_record_op *op = &record->ops[i];

		while (wait < record->nr_waits && record->waits[wait].start < op->start)
			busy[n++] = record->waits[wait++];
		if (emu_op_finished(op))
			busy[n++] = (struct emu_span){ op->start, op->end };
	}
	while (wait < record->nr_waits)
		busy[n++] = record->waits[wait++];
	n = emu_cover_merge(busy, n);
	for (size_t i = 0; i < steps->count; i++) {
		struct emu_step *step = &steps->step[i];

		step->exposed = emu_cover_within(record->waits, record->nr_waits, step->span);
		step->overlapped = emu_cover_within(busy, n, step->span) - step->exposed;
	}
	free(busy);
	return 0;
}

/* Medians of the parts would not add up, so the median is divided as the usual steps are. */
static struct emu_split split_median(const struct emu_steps *steps, const struct emu_stats *length)
{
	struct emu_split sum = { 0 };
	double scale;

	for (size_t i = steps->first_steady; i < steps->count; i++) {
		const struct emu_step *step = &steps->step[i];

		if (!emu_step_is_usual(step, length))
			continue;
		sum.compute += emu_step_length(step) - step->exposed - step->overlapped;
		sum.overlapped += step->overlapped;
		sum.exposed += step->exposed;
	}
	scale = length->median / (sum.compute + sum.overlapped + sum.exposed);
	return (struct emu_split){ scale * sum.compute, scale * sum.overlapped,
				   scale * sum.exposed };
}

int emu_split_steps(const struct emu_record *record, struct emu_steps *steps,
		    struct emu_split *typical)
{
	struct emu_stats length;

	*typical = (struct emu_split){ 0 };
	if (split_each(record, steps) || emu_steps_stats(steps, emu_step_length, &length))
		return -ENOMEM;
	if (emu_steps_steady(steps))
		*typical = split_median(steps, &length);
	return 0;
}
