// SPDX-License-Identifier: MIT
/* trace.json, with an event for each line of the record. */
#include "cli/report/perfetto.h"
#include "cli/report/run.h"

#define MAX_LANES 256

enum {
	TRACK_STEPS = 1,
	TRACK_WAITS,
	TRACK_FIRST_LANE,
};

/* Events on one track must nest, so operations that overlap go on different ones. */
struct lanes {
	int64_t free_at[MAX_LANES];
	int count;
};

static void write_steps(FILE *out, const struct run *run)
{
	const struct emu_steps *steps = &run->analysis.steps;

	name_track(out, TRACK_STEPS, "steps");
	for (size_t i = 0; i < steps->count; i++) {
		const struct emu_step *step = &steps->step[i];

		begin_event(out, TRACK_STEPS, i < steps->first_steady ? "warm-up" : "step",
			    step->span);
		fprintf(out, "\"number\":%zu", i + 2);
		if (emu_record_has_waits(&run->record))
			fprintf(out, ",\"exposed_ms\":%.6f", step->exposed / 1e6);
		if (!run->record.traced)
			fprintf(out, ",\"modelled_ms\":%.6f", step->retimed / 1e6);
		fputs("}}", out);
	}
}

static void write_waits(FILE *out, const struct emu_record *record)
{
	name_track(out, TRACK_WAITS, "waiting");
	for (size_t i = 0; i < record->nr_waits; i++) {
		begin_event(out, TRACK_WAITS, "wait", record->waits[i]);
		fputs("}}", out);
	}
}

static int take_lane(FILE *out, struct lanes *lanes, struct emu_span span)
{
	int lane = 0;

	while (lane < lanes->count && lane < MAX_LANES - 1 && lanes->free_at[lane] > span.start)
		lane++;
	if (lane == lanes->count)
		name_track(out, TRACK_FIRST_LANE + lanes->count++, "operations");
	lanes->free_at[lane] = span.end;
	return TRACK_FIRST_LANE + lane;
}

static void write_ops(FILE *out, const struct emu_record *record)
{
	struct lanes lanes = { 0 };

	for (size_t i = 0; i < record->nr_ops; i++) {
		const struct emu_record_op *op = &record->ops[i];
		struct emu_span span = { op->start, emu_op_finished(op) ? op->end : record->end };

		begin_event(out, take_lane(out, &lanes, span), emu_op_name(op->op.kind), span);
		fprintf(out, "\"bytes\":%llu,\"group\":%u,\"ranks\":%u%s}}",
			(unsigned long long)op->op.bytes, op->group, op->op.ranks,
			emu_op_finished(op) ? "" : ",\"unfinished\":true");
	}
}

void report_write_trace(FILE *out, const struct run *run)
{
	char name[64];

	snprintf(name, sizeof(name), "rank %lld of %lld", (long long)run->record.rank,
		 (long long)run->record.config.world);
	begin_trace(out, name);
	write_steps(out, run);
	write_waits(out, &run->record);
	write_ops(out, &run->record);
	end_trace(out);
}
