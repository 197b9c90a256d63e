// SPDX-License-Identifier: MIT
/* What "predict --out" keeps: all that a report needs, so that later presets do not change it. */
#include "cli/cli.h"
#include "cli/predict/spans.h"
#include "cli/report/prediction.h"
#include "cli/report/tree.h"
#include "libemu/array.h"

#define MAX_STAGES_KEPT 16

struct gathered {
	struct emu_span *spans[PURSUIT_PASS];
	size_t counts[PURSUIT_PASS];
};

static void gather_span(void *context, const struct stage_span *span)
{
	struct gathered *gathered = context;
	struct emu_span times = span->span;

	if (span->pursuit != PURSUIT_PASS)
		must_succeed(EMU_APPEND(gathered->spans[span->pursuit],
					gathered->counts[span->pursuit], &times));
}

static void add_stage(struct json_object *object, const struct answer *answer, uint32_t stage)
{
	static const char *const keys[PURSUIT_PASS] = { "forward", "backward", "exposed",
							"update" };
	struct gathered gathered = {};

	answer_each_span(answer, stage, gather_span, &gathered);
	add_count(object, "stage", stage);
	for (int pursuit = 0; pursuit < PURSUIT_PASS; pursuit++) {
		struct emu_span *spans = gathered.spans[pursuit];
		size_t count = emu_cover_merge(spans, gathered.counts[pursuit]);
		struct json_object *times = add_array(object, keys[pursuit]);

		for (size_t i = 0; i < count; i++) {
			add_number(times, NULL, spans[i].start / 1e9, 9);
			add_number(times, NULL, spans[i].end / 1e9, 9);
		}
		free(spans);
	}
}

static void add_timeline(struct json_object *object, const struct answer *answer)
{
	const struct emu_pipeline_shape *shape = &answer->layout.pipeline.shape;
	uint32_t kept = emu_min(shape->stages, MAX_STAGES_KEPT);
	struct json_object *stages;

	add_number(object, "length_s", answer->layout.laid_out, 9);
	add_count(object, "omitted_micro_batches",
		  (double)(emu_pipeline_batches(&answer->predictor->strategy) -
			   shape->micro_batches));
	stages = add_array(object, "stages");
	for (uint32_t i = 0; i < kept; i++)
		add_stage(add_object(stages, NULL), answer,
			  i ? i * (shape->stages - 1) / (kept - 1) : 0);
}

static void add_fact(void *summary, const char *label, const char *text)
{
	struct json_object *fact = add_object(summary, NULL);

	add_text(fact, "label", label);
	add_text(fact, "text", text);
}

static void add_summary(struct json_object *summary, const struct answer *answer)
{
	answer_job_facts(summary, answer, add_fact);
	answer_step_facts(summary, answer, add_fact);
	add_fact(summary, "validated", answer->caveats.untrusted ? "NO" : "yes");
	for (size_t i = 0; i < answer->caveats.count; i++)
		add_fact(summary, answer->caveats.note[i].untrusted ? "because" : "note",
			 answer->caveats.note[i].text);
}

int answer_save_folder(const struct answer *answer, const char *dir)
{
	char *path = path_in(dir, PREDICTION_FILE), *trace = path_in(dir, REPORT_TRACE);
	struct draft draft;
	int err = draft_begin(&draft, path);

	if (!err) {
		struct json_object *root = answer_to_json(answer);

		add_summary(add_array(root, "summary"), answer);
		add_timeline(add_object(root, "timeline"), answer);
		write_tree(draft.out, root);
		err = draft_finish(&draft) ?: answer_save_timeline(answer, trace);
	}
	free(trace);
	free(path);
	return err ? EXIT_TRAINEMU : 0;
}
