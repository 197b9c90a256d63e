// SPDX-License-Identifier: MIT
#include "cli/predict/spans.h"

#include <math.h>

struct walk {
	const struct answer *answer;
	uint32_t stage;
	span_visitor *visit;
	void *context;
};

/* Returns when it ends. */
static int64_t visit_span(const struct walk *walk, enum pursuit pursuit, const char *name,
			  int64_t start, double seconds)
{
	const struct stage_span span = { pursuit, name,
					 .span = { start, start + (int64_t)(1e9 * seconds) } };

	if (span.span.end > start)
		walk->visit(walk->context, &span);
	return span.span.end;
}

/* Inside a pass, each activity comes in one piece. */
static void visit_pass(const struct walk *walk, enum emu_verb verb, uint32_t number)
{
	const struct emu_predictor *predictor = walk->answer->predictor;
	const struct emu_pipeline *pipeline = &walk->answer->layout.pipeline;
	uint32_t chunk = number / pipeline->shape.micro_batches;
	const struct emu_pass pass = emu_chunk_pass(predictor, walk->stage, chunk, verb);
	enum pursuit compute = verb == EMU_FORWARD ? PURSUIT_FORWARD : PURSUIT_BACKWARD;
	int64_t time = pipeline->stages[walk->stage].starts[verb][number];
	int64_t end = time + pipeline->stages[walk->stage].tables[verb][number];

	if (verb == EMU_FORWARD && !number)
		time = visit_span(walk, PURSUIT_EXPOSED, "gather weights", time,
				  emu_predictor_stage(predictor, walk->stage)->opening);
	walk->visit(walk->context,
		    &(struct stage_span){ PURSUIT_PASS,
					  verb == EMU_FORWARD ? "forward" : "backward",
					  { time, end },
					  number % pipeline->shape.micro_batches,
					  chunk });
	for (int i = 0; i < EMU_PASS_ACTIVITIES; i++)
		time = visit_span(walk, i == EMU_ACTIVITY_COMPUTE ? compute : PURSUIT_EXPOSED,
				  emu_activity_names[i], time,
				  fmin(pass.activities[i], (end - time) / 1e9));
}

void answer_each_span(const struct answer *answer, uint32_t stage, span_visitor *visit,
		      void *context)
{
	const struct walk walk = { answer, stage, visit, context };
	const struct emu_predictor *predictor = answer->predictor;
	const struct emu_stage *ends = emu_predictor_stage(predictor, stage);
	const struct emu_pipeline *pipeline = &answer->layout.pipeline;
	int64_t time = llround(1e9 * answer->layout.reduced);

	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		for (uint32_t pass = 0; pass < emu_pipeline_passes(&pipeline->shape); pass++)
			visit_pass(&walk, verb, pass);
	visit_span(&walk, PURSUIT_EXPOSED, "reduce gradients", pipeline->stages[stage].clock,
		   ends->closing);
	if (!stage || stage + 1 == pipeline->shape.stages)
		visit_span(&walk, PURSUIT_EXPOSED, "reduce embedding", time, predictor->tying);
	time = visit_span(&walk, PURSUIT_UPDATE, "update", time + (int64_t)(1e9 * predictor->tying),
			  ends->update);
	visit_span(&walk, PURSUIT_EXPOSED, "gather weights", time, ends->spreading);
}
