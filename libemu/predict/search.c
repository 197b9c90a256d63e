// SPDX-License-Identifier: MIT
#include "libemu/predict/search.h"

#include <math.h>

#include "libemu/array.h"
#include "libemu/predict/choose.h"
#include "libemu/predict/layout.h"

/* The timeline is seldom quicker than this part of the closed form. */
#define BEST_CASE 0.98
#define END (-2)

/* Gives the value that follows @last, which is EMU_AUTO at first; or END. */
typedef int64_t next_value(const struct emu_search *search, const struct emu_strategy *strategy,
			   int64_t last);

struct dimension {
	size_t offset;
	next_value *next;
};

static bool can(const struct emu_search *search, enum emu_feature feature)
{
	return emu_has_feature(search->job->stack.features, feature);
}

static int64_t next_factor(int64_t number, int64_t last, int64_t most)
{
	int64_t factor = emu_next_factor(number, emu_max(last, 0));

	return factor && factor <= most ? factor : END;
}

/* What the degrees that are known leave of the world. If they do not divide it, the check will say.
 */
static int64_t ranks_left(const struct emu_search *search, const struct emu_strategy *strategy,
			  int64_t own)
{
	int64_t taken = emu_max(strategy->tp, 1) * emu_max(strategy->cp, 1) *
			emu_max(strategy->pp, 1) * emu_max(strategy->dp, 1) / emu_max(own, 1);

	return emu_max(search->job->cluster->world / taken, 1);
}

static int64_t next_tp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return next_factor(ranks_left(search, strategy, last), last,
			   can(search, EMU_FEATURE_TP) ? 1024 : 1);
}

static int64_t next_cp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	bool able = can(search, EMU_FEATURE_CP) && emu_uses_flash(search->job);

	return next_factor(ranks_left(search, strategy, last), last, able ? 1024 : 1);
}

static int64_t next_pp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return next_factor(ranks_left(search, strategy, last), last,
			   can(search, EMU_FEATURE_PP) ? EMU_MAX_STAGES : 1);
}

static int64_t next_dp(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return last == EMU_AUTO ? ranks_left(search, strategy, 1) : END;
}

static int64_t next_ep(const struct emu_search *search, const struct emu_strategy *strategy,
		       int64_t last)
{
	return next_factor(strategy->dp, last,
			   can(search, EMU_FEATURE_EP) ? emu_max(search->job->model.experts, 1) :
							 1);
}

static int64_t next_schedule(const struct emu_search *search, const struct emu_strategy *strategy,
			     int64_t last)
{
	if (last == EMU_AUTO)
		return strategy->chunks > 1 ? EMU_PIPELINE_INTERLEAVED : EMU_PIPELINE_1F1B;
	return last == EMU_PIPELINE_1F1B && strategy->pp > 1 && can(search, EMU_FEATURE_GPIPE) ?
		       EMU_PIPELINE_GPIPE :
		       END;
}

static int64_t next_chunks(const struct emu_search *search, const struct emu_strategy *strategy,
			   int64_t last)
{
	bool interleaved = strategy->schedule == EMU_PIPELINE_INTERLEAVED;
	bool able = interleaved || (strategy->schedule == EMU_AUTO && strategy->pp > 1 &&
				    can(search, EMU_FEATURE_INTERLEAVED));

	if (last != EMU_AUTO && !able)
		return END;
	return emu_next_chunks(search->job, strategy->pp, emu_max(last, interleaved)) ?: END;
}

static int64_t next_micro_batch(const struct emu_search *search,
				const struct emu_strategy *strategy, int64_t last)
{
	(void)search;
	return next_factor(strategy->global_batch / strategy->dp, last, INT64_MAX);
}

static int64_t next_swap(const struct emu_search *search, const struct emu_strategy *strategy,
			 int64_t last)
{
	if (!search->swaps)
		return last == EMU_AUTO ? 0 : END;
	return next_factor(emu_micro_batches(strategy), last, INT64_MAX);
}

static bool runs_zero(const struct emu_search *search, const struct emu_strategy *strategy,
		      int64_t zero)
{
	if (strategy->dp * strategy->cp == 1)
		return !zero;
	if (!zero)
		return search->job->stack.zero < 2;
	/* In a pipeline, 2 and 3 are the same. */
	if (strategy->pp > 1 && zero >= 2)
		return zero == 3 && can(search, EMU_FEATURE_SHARDED_PP);
	return can(search, EMU_FEATURE_ZERO1 + zero - 1);
}

static int64_t next_zero(const struct emu_search *search, const struct emu_strategy *strategy,
			 int64_t last)
{
	while (++last <= 3)
		if (runs_zero(search, strategy, last))
			return last;
	return END;
}

/* Over all replicas, or those of one node. */
static int64_t next_shards(const struct emu_search *search, const struct emu_strategy *strategy,
			   int64_t last)
{
	int64_t all = strategy->zero ? strategy->dp * strategy->cp : 1;
	int64_t local = search->job->cluster->ranks_per_node / strategy->tp;

	if (last == EMU_AUTO)
		return all;
	return last > local && local > 1 && !(all % local) && !(local % strategy->cp) ? local : END;
}

static int64_t next_recompute(const struct emu_search *search, const struct emu_strategy *strategy,
			      int64_t last)
{
	const struct emu_job *job = search->job;
	bool selects = job->stack.selective != EMU_RECOMPUTE_SELECTIVE || !emu_uses_flash(job);

	(void)strategy;
	if (last == EMU_AUTO || last == EMU_RECOMPUTE_FULL)
		return last == EMU_AUTO ? EMU_RECOMPUTE_NONE : END;
	return last == EMU_RECOMPUTE_NONE && selects ? EMU_RECOMPUTE_SELECTIVE : EMU_RECOMPUTE_FULL;
}

static int64_t next_sequence_parallel(const struct emu_search *search,
				      const struct emu_strategy *strategy, int64_t last)
{
	return last < (strategy->tp > 1 && can(search, EMU_FEATURE_SP)) ? last + 1 : END;
}

#define DIMENSION(key)                                         \
	{                                                      \
		offsetof(struct emu_strategy, key), next_##key \
	}

static const struct dimension degrees[] = { DIMENSION(tp), DIMENSION(cp), DIMENSION(pp),
					    DIMENSION(dp), DIMENSION(ep) };

/* The chunks come first, since the layers are dealt anew whenever they change. */
static const struct dimension details[] = {
	DIMENSION(chunks),	DIMENSION(schedule),
	DIMENSION(micro_batch), DIMENSION(swap),
	DIMENSION(zero),	DIMENSION(shards),
	DIMENSION(recompute),	DIMENSION(sequence_parallel),
};

/* Like an odometer. Returns false after the last combination; @depth starts as 0. */
static bool advance(const struct emu_search *search, const struct dimension *dimensions,
		    size_t count, const struct emu_strategy *wishes, struct emu_strategy *strategy,
		    size_t *depth)
{
	bool backs = *depth == count;

	for (*depth -= backs; *depth < count;) {
		const struct dimension *dimension = &dimensions[*depth];
		int64_t *value = (int64_t *)((char *)strategy + dimension->offset);
		int64_t wish = *(const int64_t *)((const char *)wishes + dimension->offset);

		*value = wish == EMU_AUTO ? dimension->next(search, strategy, *value) :
			 backs		  ? END :
					    wish;
		backs = *value == END;
		if (backs)
			*value = wish;
		if (backs && !*depth)
			return false;
		*depth += backs ? -1 : 1;
	}
	return true;
}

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

	while (advance(search, degrees, EMU_LENGTH(degrees), wishes, &family.wishes, &depth)) {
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

	while (advance(search, details, EMU_LENGTH(details), &family->wishes, &strategy, &depth)) {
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
