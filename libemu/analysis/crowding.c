// SPDX-License-Identifier: MIT
#include "libemu/analysis/crowding.h"

#include <math.h>
#include <sys/param.h>

/*
 * Linux counts some of this in hundredths of a second, which is too coarse for one step. And a
 * burst that spares the median step does no harm. So the steps are judged in a few stretches.
 */
#define STRETCHES 5

/* False if the record has no counts for that time. */
static bool effect_during(const struct emu_record *record, struct emu_span span,
			  struct emu_crowd_effect *effect)
{
	double time = 0, cpu = 0, queued = 0, busy = 0, stolen = 0, other;

	for (size_t i = 0; i < record->nr_crowdings; i++) {
		const struct emu_crowding *each = &record->crowdings[i];
		double shared = MIN(each->span.end, span.end) - MAX(each->span.start, span.start);
		double weight = shared > 0 ? shared / (each->span.end - each->span.start) : 0;

		time += fmax(shared, 0);
		cpu += weight * each->cpu;
		queued += weight * each->queued;
		busy += weight * each->busy;
		stolen += weight * each->stolen;
	}
	if (!time)
		return false;
	/*
	 * Threads that wait for each other would on a cluster too. One that waits has a single
	 * processor's worth of the job against it at most, and perhaps all of the other work.
	 */
	other = fmax(busy - cpu, 0);
	effect->queued = other ? queued / time * other / (other + fmin(cpu, time)) : 0;
	/* What is stolen from several processors at once is lost once. */
	effect->stolen = stolen / fmax(time, cpu) * (other ? cpu / busy : 1);
	return true;
}

struct emu_crowd_effect emu_crowd_effect(const struct emu_record *record,
					 const struct emu_steps *steps)
{
	const struct emu_step *steady = steps->step + steps->first_steady;
	size_t count = emu_steps_steady(steps), stretches = MIN(count, STRETCHES), known = 0;
	double queued[STRETCHES], stolen[STRETCHES];

	for (size_t i = 0; i < stretches; i++) {
		struct emu_span span = { steady[i * count / stretches].span.start,
					 steady[(i + 1) * count / stretches - 1].span.end };
		struct emu_crowd_effect effect;

		if (!effect_during(record, span, &effect))
			continue;
		queued[known] = effect.queued;
		stolen[known++] = effect.stolen;
	}
	return (struct emu_crowd_effect){ emu_stats_of(queued, known).median,
					  emu_stats_of(stolen, known).median, known };
}
