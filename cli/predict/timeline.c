// SPDX-License-Identifier: MIT
/* A predicted step for Perfetto, with a track for each stage, whose devices are all alike. */
#include <math.h>

#include "cli/cli.h"
#include "cli/predict/answer.h"
#include "cli/report/perfetto.h"

/* Returns when it ends. */
static int64_t put_span(FILE *out, uint32_t stage, const char *name, int64_t start, double seconds)
{
	struct emu_span span = { start, start + (int64_t)(1e9 * seconds) };

	if (span.end > start) {
		begin_event(out, (int)stage + 1, name, span);
		fputs("}}", out);
	}
	return span.end;
}

/* Inside a pass, each activity is shown in one piece. */
static void put_pass(FILE *out, const struct answer *answer, uint32_t stage, enum emu_verb verb,
		     uint32_t number)
{
	const struct emu_pipeline *pipeline = &answer->layout.pipeline;
	uint32_t chunk = number / pipeline->shape.micro_batches;
	const struct emu_pass pass = emu_chunk_pass(answer->predictor, stage, chunk, verb);
	int64_t time = pipeline->stages[stage].starts[verb][number];
	int64_t end = time + pipeline->stages[stage].tables[verb][number];

	if (verb == EMU_FORWARD && !number)
		time = put_span(out, stage, "gather weights", time,
				emu_predictor_stage(answer->predictor, stage)->opening);
	begin_event(out, (int)stage + 1, verb == EMU_FORWARD ? "forward" : "backward",
		    (struct emu_span){ time, end });
	fprintf(out, "\"micro_batch\":%u,\"chunk\":%u}}", number % pipeline->shape.micro_batches,
		chunk);
	for (int i = 0; i < EMU_PASS_ACTIVITIES; i++)
		time = put_span(out, stage, emu_activity_names[i], time,
				fmin(pass.activities[i], (end - time) / 1e9));
}

static void put_stage(FILE *out, const struct answer *answer, uint32_t number)
{
	const struct emu_predictor *predictor = answer->predictor;
	const struct emu_stage *stage = emu_predictor_stage(predictor, number);
	const struct emu_pipeline *pipeline = &answer->layout.pipeline;
	int64_t time = llround(1e9 * answer->layout.reduced);
	char name[64];

	snprintf(name, sizeof(name), "stage %u, from rank %u", number,
		 number * predictor->strides[EMU_AXIS_PIPELINE]);
	name_track(out, (int)number + 1, name);
	for (enum emu_verb verb = 0; verb < EMU_PASSES; verb++)
		for (uint32_t pass = 0; pass < emu_pipeline_passes(&pipeline->shape); pass++)
			put_pass(out, answer, number, verb, pass);
	put_span(out, number, "reduce gradients", pipeline->stages[number].clock, stage->closing);
	if (!number || number + 1 == pipeline->shape.stages)
		put_span(out, number, "reduce embedding", time, predictor->tying);
	time = put_span(out, number, "update", time + (int64_t)(1e9 * predictor->tying),
			stage->update);
	put_span(out, number, "gather weights", time, stage->spreading);
}

int answer_save_timeline(const struct answer *answer, const char *path)
{
	const struct emu_pipeline_shape *shape = &answer->layout.pipeline.shape;
	int64_t batches = emu_pipeline_batches(&answer->predictor->strategy);
	FILE *out = fopen(path, "we");

	if (out) {
		begin_trace(out, "predicted step");
		for (uint32_t stage = 0; stage < shape->stages; stage++)
			put_stage(out, answer, stage);
		end_trace(out);
	}
	if (!out || (ferror(out) | fclose(out))) {
		say("cannot write %s: %m", path);
		return out ? EXIT_TRAINEMU : EXIT_USAGE;
	}
	if (shape->micro_batches < batches)
		say("the timeline has %u of the step's %lld micro-batches; the others repeat its middle",
		    shape->micro_batches, (long long)batches);
	return 0;
}
