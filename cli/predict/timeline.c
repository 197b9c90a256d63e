// SPDX-License-Identifier: MIT
/* A predicted step for Perfetto, with a track for each stage, whose devices are all alike. */
#include "cli/cli.h"
#include "cli/predict/spans.h"
#include "cli/report/files.h"
#include "cli/report/perfetto.h"

struct stage_track {
	FILE *out;
	int number;
};

static void put_span(void *context, const struct stage_span *span)
{
	const struct stage_track *track = context;

	begin_event(track->out, track->number, span->name, span->span);
	if (span->pursuit == PURSUIT_PASS)
		fprintf(track->out, "\"micro_batch\":%u,\"chunk\":%u", span->micro_batch,
			span->chunk);
	fputs("}}", track->out);
}

static void put_stage(FILE *out, const struct answer *answer, uint32_t number)
{
	struct stage_track track = { out, (int)number + 1 };
	char name[64];

	snprintf(name, sizeof(name), "stage %u, from rank %u", number,
		 number * answer->predictor->strides[EMU_AXIS_PIPELINE]);
	name_track(out, track.number, name);
	answer_each_span(answer, number, put_span, &track);
}

int answer_save_timeline(const struct answer *answer, const char *path)
{
	const struct emu_pipeline_shape *shape = &answer->layout.pipeline.shape;
	int64_t batches = emu_pipeline_batches(&answer->predictor->strategy);
	struct draft draft;

	if (draft_begin_through(&draft, path))
		return EXIT_USAGE;
	begin_trace(draft.out, "predicted step");
	for (uint32_t stage = 0; stage < shape->stages; stage++)
		put_stage(draft.out, answer, stage);
	end_trace(draft.out);
	if (draft_finish(&draft))
		return EXIT_TRAINEMU;
	if (shape->micro_batches < batches)
		say("the timeline has %u of the step's %lld micro-batches; the others repeat its middle",
		    shape->micro_batches, (long long)batches);
	return 0;
}
