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

struct tuning {
	struct emu_strategy best;
	double step;
};

static void consider(struct emu_predictor *predictor, const struct emu_strategy *loaded,
		     struct tuning *tuning)
{
	double step = emu_predictor_estimate(predictor);

	if (step < tuning->step)
		*tuning = (struct tuning){ *loaded, step };
}

/* If the plainest does not fit, the quickest that does; or else the thriftiest, to say why not. */
static enum emu_rule make_room(struct emu_predictor *predictor, const struct emu_job *job,
			       const struct emu_strategy *wishes, char *why)
{
	static const int64_t recomputes[] = { EMU_RECOMPUTE_NONE, EMU_RECOMPUTE_SELECTIVE,
					      EMU_RECOMPUTE_FULL };
	enum emu_rule rule = try_one(predictor, job, *wishes, why);
	struct emu_strategy tried = *wishes;
	struct tuning tuning = { .step = INFINITY };

	if (rule != EMU_RULE_MEMORY)
		return rule;
	for (int64_t zero = job->stack.zero; zero <= 3; zero++) {
		if (zero > job->stack.zero &&
		    (!emu_has_feature(job->stack.features, EMU_FEATURE_ZERO1 + zero - 1) ||
		     (zero >= 2 && wishes->pp > 1)))
			continue;
		for (size_t i = 0; i < EMU_LENGTH(recomputes); i++) {
			tried = *wishes;
			emu_assume(&tried.zero, zero);
			emu_assume(&tried.recompute, recomputes[i]);
			if (!try_one(predictor, job, tried, NULL))
				consider(predictor, &tried, &tuning);
		}
	}
	return try_one(predictor, job, tuning.step < INFINITY ? tuning.best : tried, why);
}

static void try_chunks(struct emu_predictor *predictor, const struct emu_job *job,
		       struct emu_strategy tried, struct tuning *tuning)
{
	bool open = tried.chunks == EMU_AUTO && tried.schedule == EMU_AUTO && tried.pp > 1 &&
		    job->stack.interleaves;

	for (int64_t chunks = 1; chunks;
	     chunks = open ? emu_next_chunks(job, tried.pp, chunks) : 0) {
		tried.chunks = open ? chunks : tried.chunks;
		if (!make_room(predictor, job, &tried, NULL))
			consider(predictor, &tried, tuning);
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
