// SPDX-License-Identifier: MIT
/*
 * A replay and a measurement differ for reasons of their own. So an estimate keeps the measured
 * compute, and shortens the measured waiting by as much as the remedy shortens the replay's.
 */
#include "libemu/analysis/estimates.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>

struct estimator {
	const struct emu_analysis *analysis;
	struct emu_estimates *estimates;
	struct emu_replay *replay;
	struct emu_replayed_step *other;
};

/* The part of the replay's waiting that is left in @other; @otherwise if it has none. */
static double waiting_left(const struct estimator *estimator, double otherwise)
{
	const struct emu_steps *steps = &estimator->analysis->steps;
	double before = 0, after = 0;

	for (size_t i = steps->first_steady; i < steps->count; i++) {
		const struct emu_step *step = &steps->step[i];
		double compute = emu_step_length(step) - step->exposed;

		if (!emu_step_is_usual(step, &estimator->analysis->length))
			continue;
		before += step->retimed - compute;
		after += estimator->other[i].length - compute;
	}
	return before > 0 ? fmin(fmax(after / before, 0), 1) : otherwise;
}

static void conclude(struct estimator *estimator, enum emu_remedy remedy)
{
	struct emu_estimates *estimates = estimator->estimates;
	double left = waiting_left(estimator, remedy != EMU_REMEDY_OVERLAP);

	estimates->with[remedy] = estimates->step - estimates->waiting * (1 - left);
	/* Or a job that does nothing but wait would seem to have no estimate. */
	estimates->with[remedy] = fmax(estimates->with[remedy], 1);
}

static int try_links(struct estimator *estimator, const struct emu_config *config,
		     enum emu_remedy remedy)
{
	struct emu_config links;
	int err = emu_config_remedied(&links, config, remedy) ? -ENOMEM : 0;

	if (!err) {
		emu_replay_play(estimator->replay, (struct emu_replay_terms){ .links = &links },
				estimator->other);
		conclude(estimator, remedy);
	}
	emu_config_free(&links);
	return err;
}

/* Overlap neither shortens communication nor brings a late peer. */
static void try_overlap(struct estimator *estimator)
{
	emu_replay_play(estimator->replay, (struct emu_replay_terms){ .instant = true },
			estimator->other);
	for (size_t i = 0; i < estimator->analysis->steps.count; i++)
		estimator->other[i].length =
			fmax(estimator->other[i].length, estimator->analysis->steps.step[i].busy);
	conclude(estimator, EMU_REMEDY_OVERLAP);
}

static int try_all(struct estimator *estimator, const struct emu_record *record)
{
	for (enum emu_remedy remedy = 0; remedy < EMU_LINK_REMEDIES; remedy++)
		if (emu_remedy_applies(&record->config, remedy) &&
		    try_links(estimator, &record->config, remedy))
			return -ENOMEM;
	try_overlap(estimator);
	if (!emu_has_late_peers(record))
		return 0;
	emu_replay_play(estimator->replay, (struct emu_replay_terms){ .punctual = true },
			estimator->other);
	conclude(estimator, record->config.pp > 1 ? EMU_REMEDY_NO_BUBBLE : EMU_REMEDY_PUNCTUALITY);
	return 0;
}

static bool has_one_cluster(const struct emu_record *record, const struct emu_steps *steps)
{
	return !record->nr_changes ||
	       record->changes[0].time >= steps->step[steps->count - 1].span.end;
}

int emu_estimate_remedies(const struct emu_record *record, struct emu_replay *replay,
			  struct emu_analysis *analysis)
{
	struct emu_estimates *estimates = &analysis->estimates;
	struct estimator estimator = { analysis, estimates, .replay = replay };
	double compute = analysis->split.compute + analysis->split.overlapped;
	int err;

	if (!emu_steps_steady(&analysis->steps) || !emu_record_has_waits(record))
		return 0;
	*estimates = (struct emu_estimates){ analysis->length.median, analysis->split.exposed,
					     .hidden = analysis->split.overlapped };
	if (!replay || !has_one_cluster(record, &analysis->steps)) {
		estimates->with[EMU_REMEDY_OVERLAP] =
			fmax(compute, estimates->waiting + estimates->hidden);
		return 0;
	}
	if (analysis->verdict.host_bound) {
		estimates->step = analysis->retimed.median;
		estimates->waiting = fmax(estimates->step - compute, 0);
	}
	estimator.other = calloc(analysis->steps.count, sizeof(*estimator.other));
	err = estimator.other ? try_all(&estimator, record) : -ENOMEM;
	free(estimator.other);
	return err;
}
