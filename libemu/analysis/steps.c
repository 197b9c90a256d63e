// SPDX-License-Identifier: MIT
#include "libemu/analysis/steps.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "libemu/analysis/pattern.h"

#define WARM_UP_FACTOR 1.25

struct boundary {
	int64_t time, cpu;
};

/* steps->step has room. *@last is the boundary before, and becomes this one. */
static void add_boundary(struct emu_steps *steps, struct boundary *last, struct boundary next)
{
	if (steps->seen && next.time <= last->time)
		return;
	if (steps->seen++)
		steps->step[steps->count++] = (struct emu_step){
			.span = { last->time, next.time },
			.cpu = MAX(next.cpu - last->cpu, 0),
		};
	*last = next;
}

static int compare_updates(const void *a, const void *b)
{
	const struct emu_record_update *x = a, *y = b;

	if (x->optimizer != y->optimizer)
		return x->optimizer > y->optimizer ? 1 : -1;
	return (x->time > y->time) - (x->time < y->time);
}

/* Returns where the busiest optimiser's updates start in @sorted, with their number in *@n. */
static size_t find_busiest(const struct emu_record_update *sorted, size_t *n, size_t *nr_optimizers)
{
	size_t busiest = 0, most = 0;

	for (size_t first = 0, end = 0; first < *n; first = end) {
		while (end < *n && sorted[end].optimizer == sorted[first].optimizer)
			end++;
		if (end - first > most) {
			busiest = first;
			most = end - first;
		}
		++*nr_optimizers;
	}
	*n = most;
	return busiest;
}

static int cut_at_updates(const struct emu_record *record, struct emu_steps *steps)
{
	size_t n = record->nr_updates, first;
	struct emu_record_update *sorted = calloc(n, sizeof(*sorted));
	struct boundary last = { 0 };

	steps->step = calloc(n, sizeof(*steps->step));
	if (!sorted || !steps->step) {
		free(sorted);
		return -ENOMEM;
	}
	memcpy(sorted, record->updates, n * sizeof(*sorted));
	qsort(sorted, n, sizeof(*sorted), compare_updates);
	first = find_busiest(sorted, &n, &steps->nr_optimizers);
	for (size_t i = first; i < first + n; i++)
		add_boundary(steps, &last, (struct boundary){ sorted[i].time, sorted[i].cpu });
	steps->method = EMU_STEPS_OPTIMIZER;
	free(sorted);
	return 0;
}

static int find_pattern(const struct emu_record *record, struct emu_pattern *pattern)
{
	uint64_t *signatures = calloc(record->nr_ops + 1, sizeof(*signatures));
	int err;

	if (!signatures)
		return -ENOMEM;
	for (size_t i = 0; i < record->nr_ops; i++)
		signatures[i] = emu_op_signature(&record->ops[i].op, record->ops[i].group);
	err = emu_pattern_find(signatures, record->nr_ops, pattern);
	free(signatures);
	return err;
}

/* Like an update, the boundary comes when all of a step's operations are over. */
static void end_repeat(const struct emu_record_op *ops, size_t n, struct emu_steps *steps,
		       struct boundary *last)
{
	struct boundary next = { 0 };

	for (size_t i = 0; i < n; i++) {
		if (!emu_op_finished(&ops[i]))
			return;
		if (ops[i].end > next.time)
			next = (struct boundary){ ops[i].end, ops[i].cpu };
	}
	add_boundary(steps, last, next);
}

static int cut_by_pattern(const struct emu_record *record, struct emu_steps *steps)
{
	struct emu_pattern pattern;
	struct boundary last = { 0 };
	int err = find_pattern(record, &pattern);

	if (err || !pattern.steps)
		return err;
	steps->method = EMU_STEPS_PATTERN;
	steps->pattern_length = pattern.length;
	steps->step = calloc(pattern.steps, sizeof(*steps->step));
	for (size_t i = 0; steps->step && i < pattern.steps; i++)
		end_repeat(record->ops + pattern.bounds[i],
			   pattern.bounds[i + 1] - pattern.bounds[i], steps, &last);
	free(pattern.bounds);
	return steps->step ? 0 : -ENOMEM;
}

static int compare_time_with_step(const void *key, const void *member)
{
	const struct emu_step *step = member;
	const int64_t *time = key;

	return (*time > step->span.end) - (*time <= step->span.start);
}

static void tally_ops(const struct emu_record *record, struct emu_steps *steps)
{
	for (size_t i = 0; i < record->nr_ops; i++) {
		const struct emu_record_op *op = &record->ops[i];
		struct emu_step *step = bsearch(&op->end, steps->step, steps->count, sizeof(*step),
						compare_time_with_step);

		if (!step)
			continue;
		step->sent += op->sent;
		step->received += op->received;
		step->late += op->late;
		step->stall += op->stall;
	}
}

/* The first interval goes whatever its length: that is where DDP rebuilds its buckets. */
static int skip_warm_up(struct emu_steps *steps)
{
	struct emu_stats length;
	int err;

	steps->first_steady = 1;
	err = emu_steps_stats(steps, emu_step_length, &length);
	while (!err && steps->first_steady < steps->count &&
	       emu_step_length(&steps->step[steps->first_steady]) > WARM_UP_FACTOR * length.median)
		steps->first_steady++;
	return err;
}

int emu_steps_find(const struct emu_record *record, struct emu_steps *steps)
{
	int err;

	*steps = (struct emu_steps){ 0 };
	err = record->nr_updates ? cut_at_updates(record, steps) : cut_by_pattern(record, steps);
	if (err || !steps->count)
		return err;
	tally_ops(record, steps);
	return skip_warm_up(steps);
}

int emu_steps_stats(const struct emu_steps *steps, emu_step_metric *metric, struct emu_stats *stats)
{
	size_t n = emu_steps_steady(steps);
	double *values = calloc(n + 1, sizeof(*values));

	if (!values)
		return -ENOMEM;
	for (size_t i = 0; i < n; i++)
		values[i] = metric(&steps->step[steps->first_steady + i]);
	*stats = emu_stats_of(values, n);
	free(values);
	return 0;
}
