// SPDX-License-Identifier: MIT
#include "cli/predict/answer.h"

#include "cli/cli.h"
#include "cli/report/advice.h"
#include "libemu/predict/caveats.h"
#include "libemu/predict/choose.h"
#include "libemu/predict/remedies.h"

#define DAY_S 86400

static void add_up(struct answer *answer)
{
	struct emu_predictor *predictor = answer->predictor;
	const struct emu_strategy *strategy = &predictor->strategy;
	const struct emu_job *job = predictor->job;
	double step = answer->layout.step, world = (double)job->cluster->world;

	for (uint32_t stage = 0; stage < strategy->pp; stage++) {
		double activities[EMU_ACTIVITIES];

		emu_activities_of(predictor, stage, step, activities);
		for (int i = 0; i < EMU_ACTIVITIES; i++)
			answer->activities[i] += activities[i] / strategy->pp;
	}
	answer->exposed = emu_exposed_in(answer->activities);
	answer->tokens_per_s = strategy->global_batch * job->model.seq_len / step;
	answer->tflops =
		strategy->global_batch * emu_model_flops(&job->model) / step / world / 1e12;
	answer->mfu = answer->tflops / job->gpu.tflops;
	answer->days = answer->request->tokens / answer->tokens_per_s / DAY_S;
	answer->cost = answer->days * 24 * world * answer->request->price;
	must_succeed(!emu_find_caveats(job, strategy, predictor->fullest->memory.total,
				       &answer->caveats));
}

char *answer_find(struct answer *answer, const struct request *request,
		  const struct description *description, const struct emu_strategy *wishes)
{
	struct emu_predictor *predictor = description->site->predictor;
	const struct emu_job *job = &description->job;
	char why[EMU_WHY_MAX];
	enum emu_rule rule = emu_choose_strategy(predictor, job, wishes, why);
	int err;

	*answer = (struct answer){ request, description, .predictor = predictor };
	if (rule) {
		char *words = rule >= EMU_RULE_MEMORY ? strategy_words(&predictor->strategy) : NULL;
		char *error = format_text("%s (rule: %s)%s%s", why, emu_rule_names[rule],
					  words ? ", with " : "", words ?: "");

		free(words);
		return error;
	}
	predictor->events = &answer->events;
	emu_predictor_estimate(predictor);
	err = emu_lay_out(predictor, &answer->layout);
	predictor->events = NULL;
	if (err)
		return timing_failure(job->cluster, err);
	add_up(answer);
	return NULL;
}

static const char *most_awaited(const struct answer *answer)
{
	static const char *const names[EMU_ACTIVITIES] = {
		[EMU_ACTIVITY_TENSOR] = "the tensor-parallel collectives",
		[EMU_ACTIVITY_CONTEXT] = "the context-parallel exchange",
		[EMU_ACTIVITY_EXPERT] = "the experts' all-to-alls",
		[EMU_ACTIVITY_DATA] = "the data-parallel collectives",
		[EMU_ACTIVITY_SWAP] = "swaps with the host",
		[EMU_ACTIVITY_PIPELINE] = "the transfers between stages",
	};
	int most = EMU_ACTIVITY_TENSOR;

	for (int i = most; i < EMU_ACTIVITIES; i++)
		if (names[i] && answer->activities[i] > answer->activities[most])
			most = i;
	return answer->activities[most] > 0 ? names[most] : NULL;
}

char *answer_advise(struct answer *answer)
{
	int err = emu_predict_remedies(answer->predictor, answer->layout.step, answer->activities,
				       &answer->events, &answer->estimates);

	if (err)
		return timing_failure(answer->predictor->job->cluster, err);
	answer->bottleneck = bottleneck_sentence(&answer->estimates, most_awaited(answer), "step");
	return NULL;
}

void answer_recall(struct answer *answer, const struct request *request,
		   const struct description *description, const struct emu_strategy *strategy,
		   double step)
{
	*answer = (struct answer){ request, description, description->site->predictor,
				   .layout.step = step };
	emu_predictor_load(answer->predictor, &description->job, strategy, NULL);
	emu_predictor_estimate(answer->predictor);
	add_up(answer);
}

void answer_free(struct answer *answer)
{
	emu_layout_free(&answer->layout);
	emu_notes_free(&answer->caveats);
	free(answer->bottleneck);
}
