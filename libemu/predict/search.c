// SPDX-License-Identifier: MIT
#include "libemu/predict/search.h"

#include <math.h>

#include "libemu/array.h"
#include "libemu/predict/layout.h"
#include "libemu/predict/space.h"

/* The timeline is seldom quicker than this part of the closed form. */
#define BEST_CASE 0.98

static void reject(struct emu_rejections *rejections, uint64_t count,
		   const struct emu_candidate *candidate)
{
	const struct emu_candidate *nearest = &rejections->nearest;

	/* Threads finish in any order, so that must not decide a tie. */
	if (count &&
	    (!rejections->count || candidate->memory < nearest->memory ||
	     (candidate->memory == nearest->memory &&
	      memcmp(&candidate->strategy, &nearest->strategy, sizeof(nearest->strategy)) < 0)))
		rejections->nearest = *candidate;
	rejections->count += count;
}

void emu_tally_add(struct emu_tally *sum, const struct emu_tally *tally)
{
	sum->evaluated += tally->evaluated;
	sum->feasible += tally->feasible;
	for (enum emu_rule rule = 0; rule < EMU_RULES; rule++)
		reject(&sum->rejected[rule], tally->rejected[rule].count,
		       &tally->rejected[rule].nearest);
}

int emu_search_begin(struct emu_search *search, const struct emu_strategy *wishes)
{
	struct emu_strategy_family family = { .wishes = *wishes };
	size_t depth = 0;

	while (emu_next_degrees(search, wishes, &family.wishes, &depth)) {
		struct emu_candidate plainest = { .strategy = family.wishes };
		enum emu_rule rule;

		/* Whether these can be had depends on what is yet to be varied. */
		plainest.strategy.schedule = plainest.strategy.chunks = EMU_AUTO;
		plainest.strategy.shards = plainest.strategy.swap = EMU_AUTO;
		emu_strategy_complete(search->job, &plainest.strategy);
		rule = emu_strategy_check(search->job, &plainest.strategy, NULL);
		if (rule)
			reject(&search->tally.rejected[rule], 1, &plainest);
		else if (!EMU_APPEND(search->families, search->nr_families, &family))
			return -ENOMEM;
	}
	return 0;
}

/* Of equals, the one with the more room. */
static bool beats(const struct emu_candidate *a, const struct emu_candidate *b)
{
	return !b->step || a->step < b->step || (a->step == b->step && a->memory < b->memory);
}

/* The closed form errs alike for these, so it ranks them rightly. */
static bool is_same_pipeline(const struct emu_strategy *a, const struct emu_strategy *b)
{
	return a->pp == 1 || (a->schedule == b->schedule && a->chunks == b->chunks &&
			      a->micro_batch == b->micro_batch && a->swap == b->swap);
}

/* It takes the place of its like, or else of the last. */
static void enter(struct emu_candidate finalists[EMU_FINALISTS],
		  const struct emu_candidate *candidate)
{
	int place = 0;

	while (place + 1 < EMU_FINALISTS &&
	       !is_same_pipeline(&candidate->strategy, &finalists[place].strategy))
		place++;
	if (!beats(candidate, &finalists[place]))
		return;
	for (; place && beats(candidate, &finalists[place - 1]); place--)
		finalists[place] = finalists[place - 1];
	finalists[place] = *candidate;
}

void emu_search_family(const struct emu_search *search, struct emu_strategy_family *family,
		       struct emu_predictor *predictor, struct emu_tally *tally)
{
	struct emu_strategy strategy = family->wishes;
	size_t depth = 0;

	while (emu_next_details(search, &family->wishes, &strategy, &depth)) {
		struct emu_candidate candidate = { .strategy = strategy };
		enum emu_rule rule;

		emu_strategy_complete(search->job, &candidate.strategy);
		rule = emu_strategy_check(search->job, &candidate.strategy, NULL);
		if (!rule) {
			tally->evaluated++;
			rule = emu_predictor_load(predictor, search->job, &candidate.strategy,
						  NULL);
			candidate.memory = rule == EMU_RULE_HOST_MEMORY ?
						   predictor->fullest->memory.host :
						   predictor->fullest->memory.total;
		}
		if (rule) {
			reject(&tally->rejected[rule], 1, &candidate);
			continue;
		}
		candidate.step = emu_predictor_estimate(predictor);
		enter(family->finalists, &candidate);
		family->feasible++;
		tally->feasible++;
	}
}

static int compare_families(const void *a, const void *b)
{
	const struct emu_strategy_family *x = a, *y = b;

	if (!x->feasible || !y->feasible)
		return !x->feasible - !y->feasible;
	return beats(y->finalists, x->finalists) - beats(x->finalists, y->finalists) ?:
		       memcmp(&x->wishes, &y->wishes, sizeof(x->wishes));
}

static int lay_out_finalists(const struct emu_job *job, struct emu_strategy_family *family,
			     struct emu_predictor *predictor)
{
	struct emu_candidate laid_out[EMU_FINALISTS] = {};
	int err = 0;

	for (int i = 0; i < EMU_FINALISTS && family->finalists[i].step && !err; i++) {
		struct emu_candidate candidate = family->finalists[i];
		struct emu_layout layout;

		if (i && BEST_CASE * candidate.step > laid_out->step)
			break;
		emu_predictor_load(predictor, job, &candidate.strategy, NULL);
		emu_predictor_estimate(predictor);
		err = emu_lay_out(predictor, &layout);
		/* One that takes years needs no more than its estimate. */
		err = err == -EOVERFLOW ? 0 : err;
		candidate.step = layout.step ?: candidate.step;
		enter(laid_out, &candidate);
		emu_layout_free(&layout);
	}
	memcpy(family->finalists, laid_out, sizeof(laid_out));
	return err;
}

int emu_search_rank(struct emu_search *search, struct emu_predictor *predictor, size_t top)
{
	struct emu_strategy_family *families = search->families;
	size_t done = 0;
	int err = 0;

	if (!families)
		return 0;
	qsort(families, search->nr_families, sizeof(*families), compare_families);
	while (!err && done < search->nr_families && families[done].feasible &&
	       (done < top ||
		BEST_CASE * families[done].finalists->step < families[top - 1].finalists->step)) {
		err = lay_out_finalists(search->job, &families[done++], predictor);
		if (done >= top)
			qsort(families, done, sizeof(*families), compare_families);
	}
	qsort(families, done, sizeof(*families), compare_families);
	search->nr_families = done < top ? done : top;
	return err;
}
