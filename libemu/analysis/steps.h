/* SPDX-License-Identifier: MIT */
/* Cuts a record into training steps. */
#ifndef LIBEMU_ANALYSIS_STEPS_H
#define LIBEMU_ANALYSIS_STEPS_H

#include "libemu/analysis/record.h"
#include "libemu/analysis/stats.h"

enum emu_step_method {
	EMU_STEPS_NONE,
	EMU_STEPS_OPTIMIZER,
	EMU_STEPS_PATTERN,
};

/* The time from one boundary to the next. An operation belongs to the step in which it ends. */
struct emu_step {
	struct emu_span span;
	int64_t cpu;
	double sent, received, late, stall;
	int64_t exposed, overlapped; /* from emu_split_steps() */
	double busy;		     /* as in emu_replayed_step */
	double retimed;		     /* its length in a replay */
};

struct emu_steps {
	enum emu_step_method method;
	size_t nr_optimizers;
	size_t pattern_length;
	size_t seen; /* boundaries; the step that the first one ends has no known start */
	struct emu_step *step;
	size_t count;
	size_t first_steady;
};

typedef double emu_step_metric(const struct emu_step *step);

/* Returns 0 or -ENOMEM. Either way, free steps->step. */
int emu_steps_find(const struct emu_record *record, struct emu_steps *steps);

/* Of @metric over the steady steps. Returns 0 or -ENOMEM. */
int emu_steps_stats(const struct emu_steps *steps, emu_step_metric *metric,
		    struct emu_stats *stats);

static inline size_t emu_steps_steady(const struct emu_steps *steps)
{
	return steps->count - steps->first_steady;
}

static inline double emu_step_length(const struct emu_step *step)
{
	return step->span.end - step->span.start;
}

/* The middle half by length stands for the median: it has no evaluation and no checkpoint. */
static inline bool emu_step_is_usual(const struct emu_step *step, const struct emu_stats *length)
{
	return emu_step_length(step) >= length->middle_min &&
	       emu_step_length(step) <= length->middle_max;
}

#endif
