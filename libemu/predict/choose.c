// SPDX-License-Identifier: MIT
#include "libemu/predict/choose.h"

#include <math.h>

#include "libemu/array.h"

int64_t emu_next_factor(int64_t number, int64_t after)
{
	int64_t factor = after + 1;

	for (; factor * factor <= number; factor++)
		if (!(number % factor))
			return factor;
	/* Beyond the root, their cofactors are fewer. */
	for (int64_t cofactor = number / factor; cofactor >= 1; cofactor--)
		if (!(number % cofactor))
			return number / cofactor;
	return 0;
}

static enum emu_rule try_one(struct emu_predictor *predictor, const struct emu_job *job,
			     struct emu_strategy strategy, char *why)
{
	emu_strategy_complete(job, &strategy);
	return emu_strategy_check(job, &strategy, why) ?:
		       emu_predictor_load(predictor, job, &strategy, why);
}

/* Sharding the optimiser costs next to nothing, so it comes before recomputation. */
static enum emu_rule make_room(struct emu_predictor *predictor, const struct emu_job *job,
			       const struct emu_strategy *wishes, char *why)
{
	static const struct {
		int64_t zero, recompute;
	} savings[] = {
		{ 0, EMU_RECOMPUTE_NONE },	{ 1, EMU_RECOMPUTE_NONE },
		{ 1, EMU_RECOMPUTE_SELECTIVE }, { 1, EMU_RECOMPUTE_FULL },
		{ 3, EMU_RECOMPUTE_NONE },	{ 3, EMU_RECOMPUTE_SELECTIVE },
		{ 3, EMU_RECOMPUTE_FULL },
	};
	enum emu_rule rule = EMU_RULE_MEMORY;

	for (size_t i = 0; i < EMU_LENGTH(savings) && rule == EMU_RULE_MEMORY; i++) {
		struct emu_strategy strategy = *wishes;
		int64_t zero = savings[i].zero;
		bool runs =
			zero && emu_has_feature(job->stack.features, EMU_FEATURE_ZERO1 + zero - 1);

		emu_assume(&strategy.zero, runs ? emu_max(zero, job->stack.zero) : job->stack.zero);
		emu_assume(&strategy.recompute, savings[i].recompute);
		if (zero < 3 || (runs && wishes->pp <= 1))
			rule = try_one(predictor, job, strategy, why);
	}
	return rule;
}

struct tuning {
	struct emu_strategy best;
	double step;
};

static void try_chunks(struct emu_predictor *predictor, const struct emu_job *job,
		       struct emu_strategy tried, struct tuning *tuning)
{
	bool open = tried.chunks == EMU_AUTO && tried.schedule == EMU_AUTO && tried.pp > 1 &&
		    job->stack.interleaves;
	int64_t layers = open ? emu_div_up(emu_model_depth(&job->model), tried.pp) : 1;

	for (int64_t chunks = 0; (chunks = emu_next_factor(layers, chunks));) {
		double step;

		tried.chunks = open ? chunks : tried.chunks;
		step = make_room(predictor, job, &tried, NULL) ? INFINITY :
								 emu_predictor_estimate(predictor);
		if (step < tuning->step)
			*tuning = (struct tuning){ tried, step };
	}
}

enum emu_rule emu_choose_strategy(struct emu_predictor *predictor, const struct emu_job *job,
				  const struct emu_strategy *wishes, char why[EMU_WHY_MAX])
{
	struct emu_strategy plain = *wishes, tried = *wishes;
	struct tuning tuning = { *wishes, INFINITY };

	emu_strategy_complete(job, &plain);
	tried.micro_batch = 0;
	while (wishes->micro_batch == EMU_AUTO &&
	       (tried.micro_batch =
			emu_next_factor(plain.global_batch / plain.dp, tried.micro_batch)))
		try_chunks(predictor, job, tried, &tuning);
	return make_room(predictor, job, &tuning.best, why);
}
