// SPDX-License-Identifier: MIT
#include "libemu/predict/profile.h"

#include <math.h>

#include "libemu/predict/layout.h"

#define BISECTIONS 60
#define MAX_PACE 1e9

/* Of the recorded rank, in one step. */
struct budget {
	double passes[EMU_PASSES], update;
	double blocked[EMU_PASSES];
};

struct census {
	double transfers;
	double bytes, largest_sum; /* of collectives */
};

bool emu_same_events(const struct emu_strategy *a, const struct emu_strategy *b)
{
	return a->tp == b->tp && a->cp == b->cp && a->ep == b->ep &&
	       a->micro_batch == b->micro_batch && a->recompute == b->recompute &&
	       a->precision == b->precision;
}

static double ratio(int64_t a, int64_t b)
{
	return a > b ? (double)a / b : (double)b / a;
}

const struct emu_profile *emu_profile_for(const struct emu_profiles *profiles,
					  const struct emu_strategy *strategy)
{
	const struct emu_profile *nearest = profiles->list;
	double least = INFINITY;

	for (size_t i = 0; i < profiles->count; i++) {
		const struct emu_strategy *other = &profiles->list[i].strategy;
		double distance = ratio(other->tp, strategy->tp) * ratio(other->cp, strategy->cp) *
				  ratio(other->micro_batch, strategy->micro_batch) *
				  (emu_same_events(other, strategy) ? 1 : 2);

		if (distance < least) {
			least = distance;
			nearest = &profiles->list[i];
		}
	}
	return nearest;
}

/* What follows a step's last collective, up to the optimiser's hook. 0 if that cannot be told. */
static double recorded_update(const struct emu_record *record, const struct emu_steps *steps)
{
	size_t count = emu_steps_steady(steps), next = 0;
	double *tails = steps->method == EMU_STEPS_OPTIMIZER ? calloc(count, sizeof(*tails)) : NULL;
	double median;

	for (size_t i = 0; tails && i < count; i++) {
		struct emu_span span = steps->step[steps->first_steady + i].span;
		const struct emu_record_op *last = NULL;

		for (; next < record->nr_ops && record->ops[next].issue < span.end; next++)
			if (!last || record->ops[next].end > last->end)
				last = &record->ops[next];
		if (last && !emu_op_paired(&last->op) && last->end > span.start)
			tails[i] = fmax(span.end - last->end, 0) / 1e9;
	}
	median = tails ? emu_stats_of(tails, count).median : 0;
	free(tails);
	return median;
}

static uint32_t stage_of(const struct emu_predictor *predictor, int64_t rank)
{
	return rank / predictor->strides[EMU_AXIS_PIPELINE] % predictor->strategy.pp;
}

static struct budget modelled_budget(struct emu_predictor *predictor, int64_t rank)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	const struct emu_stage *stage = emu_predictor_stage(predictor, stage_of(predictor, rank));
	struct budget budget = { .update = stage->update };

	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++) {
		const struct emu_pass *pass = &stage->passes[verb];

		budget.passes[verb] =
			emu_pipeline_batches(strategy) * pass->activities[EMU_ACTIVITY_COMPUTE];
		budget.blocked[verb] =
			emu_pipeline_batches(strategy) * pass->total - budget.passes[verb];
	}
	return budget;
}

/* Means over the steady steps. */
static struct census take_census(const struct emu_record *record, const struct emu_steps *steps)
{
	const struct emu_span steady = { steps->step[steps->first_steady].span.start,
					 steps->step[steps->count - 1].span.end };
	double share = 1.0 / emu_steps_steady(steps);
	struct census census = {};

	for (const struct emu_record_op *op = record->ops; op < record->ops + record->nr_ops;
	     op++) {
		if (op->issue < steady.start || op->issue >= steady.end ||
		    op->op.bytes <= EMU_MAX_CHATTER_BYTES)
			continue;
		if (emu_op_paired(&op->op))
			census.transfers += share;
		else
			census.bytes += share * op->op.bytes;
		if (op->op.kind == EMU_OP_ALL_REDUCE || op->op.kind == EMU_OP_REDUCE_SCATTER)
			census.largest_sum = fmax(census.largest_sum, op->op.bytes);
	}
	return census;
}

/* A trace's step is a pattern of operations, which in a pipeline may be a single micro-batch's. */
static double steps_in_one(const struct emu_record *record, const struct emu_predictor *predictor,
			   double transfers)
{
	const struct emu_strategy *strategy = &predictor->strategy;
	int64_t stage = stage_of(predictor, record->rank);
	double ends = 2.0 * strategy->chunks - !stage - (stage + 1 == strategy->pp);

	if (!record->traced || strategy->pp == 1 || !transfers)
		return 1;
	return fmax(rint(2 * ends * emu_pipeline_batches(strategy) / transfers), 1);
}

/* Times the events, and gives the bytes of their collectives. */
static double modelled_bytes(struct emu_predictor *predictor)
{
	struct emu_events events;
	double bytes = 0;

	predictor->events = &events;
	emu_predictor_estimate(predictor);
	predictor->events = NULL;
	for (size_t i = 0; i < events.count; i++)
		bytes += events.list[i].ranks > 1 ? events.list[i].count * events.list[i].bytes : 0;
	return bytes;
}

/* Only a pipeline's record tells the passes apart. Otherwise they keep the model's proportion. */
static void match_compute(struct emu_profile *profile, const struct emu_record *record,
			  const struct emu_analysis *analysis, struct budget model, double steps)
{
	double compute = steps * (analysis->split.compute + analysis->split.overlapped) / 1e9;
	double update = recorded_update(record, &analysis->steps);
	double batches = emu_micro_batches(&profile->strategy), passes;
	double weights[EMU_PASSES] = {
		batches * analysis->stage.forward / 1e9 - model.blocked[EMU_FORWARD],
		batches * analysis->stage.backward / 1e9 - model.blocked[EMU_BACKWARD],
	};

	if (!(weights[EMU_FORWARD] > 0 && weights[EMU_BACKWARD] > 0))
		memcpy(weights, model.passes, sizeof(weights));
	passes = model.passes[EMU_FORWARD] + model.passes[EMU_BACKWARD];
	if (!update || update > compute / 2)
		update = compute * model.update / (model.update + passes);
	profile->update_pace = model.update ? update / model.update : 0;
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		profile->paces[verb] = (compute - update) * weights[verb] /
				       (weights[EMU_FORWARD] + weights[EMU_BACKWARD]) /
				       model.passes[verb];
}

static void set_paces(struct emu_profile *profile, double pace)
{
	profile->paces[EMU_FORWARD] = profile->paces[EMU_BACKWARD] = profile->update_pace = pace;
}

static int match_step(struct emu_profile *profile, struct emu_predictor *predictor, double step,
		      char why[EMU_WHY_MAX])
{
	double low = 1 / MAX_PACE, high = MAX_PACE;

	set_paces(profile, low);
	if (emu_predictor_estimate(predictor) >= step)
		return emu_refuse(
			why,
			"its step took %.4g s, but on this cluster the communication alone "
			"would take %.4g s; describe the cluster that it ran on",
			step, emu_predictor_estimate(predictor));
	for (int i = 0; i < BISECTIONS; i++) {
		set_paces(profile, sqrt(low * high));
		*(emu_predictor_estimate(predictor) < step ? &low : &high) = profile->update_pace;
	}
	return 0;
}

static int match(struct emu_profile *profile, struct emu_predictor *predictor,
		 const struct emu_record *record, const struct emu_analysis *analysis,
		 char why[EMU_WHY_MAX])
{
	const struct census census = take_census(record, &analysis->steps);
	struct budget model;
	double bytes, steps;

	set_paces(profile, 1);
	bytes = modelled_bytes(predictor);
	if (predictor->network.err)
		return emu_refuse(why, "its collectives cannot be timed: %s",
				  strerror(-predictor->network.err));
	steps = steps_in_one(record, predictor, census.transfers);
	profile->traffic = bytes && profile->strategy.pp == 1 ? census.bytes / bytes : 1;
	if (profile->strategy.tp == 1 && profile->strategy.dp > 1 && profile->strategy.zero < 2)
		profile->bucket = census.largest_sum;
	if (profile->by_step)
		return match_step(profile, predictor, steps * analysis->length.median / 1e9, why);
	model = modelled_budget(predictor, record->rank);
	if (!model.passes[EMU_FORWARD])
		return emu_refuse(why, "its rank has none of the model's layers");
	match_compute(profile, record, analysis, model, steps);
	return 0;
}

int emu_profile_measure(struct emu_profile *profile, const struct emu_record *record,
			const struct emu_analysis *analysis, const struct emu_job *job,
			const struct emu_strategy *strategy, char why[EMU_WHY_MAX])
{
	struct emu_profiles alone = { .count = 1 };
	struct emu_job recorded = *job;
	struct emu_predictor *predictor;
	int err;

	if (!emu_steps_steady(&analysis->steps) || !record->nr_ops)
		return emu_refuse(why, "it has no steady steps; record more of them");
	if (emu_strategy_check(job, strategy, why))
		return -1;
	alone.list[0] =
		(struct emu_profile){ .strategy = *strategy,
				      .layers = emu_model_depth(&job->model),
				      .library = record->ops[record->nr_ops - 1].method.library,
				      .by_step = !emu_record_has_waits(record) };
	recorded.profiles = &alone;
	recorded.stack.library = alone.list[0].library;
	predictor = emu_predictor_create(&recorded);
	if (!predictor)
		return emu_refuse(why, "out of memory");
	/* It has run, so it fitted. */
	emu_predictor_load(predictor, &recorded, strategy, NULL);
	err = match(alone.list, predictor, record, analysis, why);
	*profile = alone.list[0];
	emu_predictor_destroy(predictor);
	return err;
}
