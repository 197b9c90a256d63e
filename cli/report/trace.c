// SPDX-License-Identifier: MIT
/* trace.json, with an event for each line of the record. */
#include "cli/report/trace.h"

#include <math.h>

#include "cli/report/perfetto.h"
#include "libemu/nccl/wire.h"

#define MAX_LANES 256
/* torch.profiler counts from the last whole multiple of this on the wall clock. */
#define QUARTER_YEAR_NS 7889238000000000

enum {
	TRACK_STEPS = 1,
	TRACK_WAITS,
	TRACK_MARKS,
	TRACK_FIRST_LANE,
};

struct trace {
	const struct emu_record *record;
	int64_t shift; /* from the record's clock to the trace's */
	/* Events on one track must nest, so operations that overlap go on different ones. */
	int64_t free_at[MAX_LANES];
	int nr_lanes;
	struct batch batch;
};

static struct emu_span span_in(const struct trace *trace, struct emu_span span)
{
	return (struct emu_span){ span.start + trace->shift, span.end + trace->shift };
}

static void write_steps(FILE *out, const struct trace *trace, const struct emu_steps *steps)
{
	name_track(out, TRACK_STEPS, "steps");
	for (size_t i = 0; i < steps->count; i++) {
		const struct emu_step *step = &steps->step[i];

		begin_event(out, TRACK_STEPS, i < steps->first_steady ? "warm-up" : "step",
			    span_in(trace, step->span));
		fprintf(out, "\"number\":%zu", i + 2);
		if (emu_record_has_waits(trace->record))
			fprintf(out, ",\"exposed_ms\":%.6f", step->exposed / 1e6);
		if (!trace->record->traced)
			fprintf(out, ",\"modelled_ms\":%.6f", step->retimed / 1e6);
		fputs("}}", out);
	}
}

static void write_marks(FILE *out, const struct trace *trace)
{
	const struct emu_record *record = trace->record;

	if (record->nr_changes || record->nr_faults)
		name_track(out, TRACK_MARKS, "changes and faults");
	for (size_t i = 0; i < record->nr_changes; i++)
		put_mark(out, TRACK_MARKS, "change", record->changes[i].text,
			 record->changes[i].time + trace->shift);
	for (size_t i = 0; i < record->nr_faults; i++)
		put_mark(out, TRACK_MARKS, "fault", record->faults[i].text,
			 record->faults[i].time + trace->shift);
}

static void write_waits(FILE *out, struct trace *trace)
{
	name_track(out, TRACK_WAITS, "waiting");
	for (size_t i = 0; i < trace->record->nr_waits; i++) {
		batch_event(&trace->batch, TRACK_WAITS, "wait",
			    span_in(trace, trace->record->waits[i]));
		batch_text(&trace->batch, "}}");
	}
}

static int take_lane(struct trace *trace, struct emu_span span)
{
	int lane = 0;

	while (lane < trace->nr_lanes && lane < MAX_LANES - 1 && trace->free_at[lane] > span.start)
		lane++;
	if (lane == trace->nr_lanes)
		name_track(trace->batch.out, TRACK_FIRST_LANE + trace->nr_lanes++, "operations");
	trace->free_at[lane] = span.end;
	return TRACK_FIRST_LANE + lane;
}

static inline void put_key(struct batch *batch, const char *key)
{
	batch_text(batch, ",\"");
	batch_text(batch, key);
	batch_text(batch, "\":");
}

static inline void put_number(struct batch *batch, const char *key, int64_t number)
{
	put_key(batch, key);
	batch_number(batch, number);
}

static inline void put_word(struct batch *batch, const char *key, const char *word)
{
	put_key(batch, key);
	batch_text(batch, "\"");
	batch_text(batch, word);
	batch_text(batch, "\"");
}

static void put_call(struct batch *batch, const struct emu_record_op *op)
{
	enum emu_op_kind kind = op->op.kind;

	batch_text(batch, "\"bytes\":");
	batch_number(batch, (int64_t)op->op.bytes);
	put_number(batch, "group", op->group);
	put_number(batch, "ranks", op->op.ranks);
	if (kind == EMU_OP_SEND || kind == EMU_OP_RECV)
		put_number(batch, "peer", op->op.root);
	else if (kind == EMU_OP_BROADCAST || kind == EMU_OP_REDUCE || kind == EMU_OP_GATHER ||
		 kind == EMU_OP_SCATTER)
		put_number(batch, "root", op->op.root);
	if (op->method.algorithms)
		put_word(batch, "algorithm",
			 emu_nccl_algorithm_names[__builtin_ctz(op->method.algorithms)]);
	if (op->method.protocols)
		put_word(batch, "protocol",
			 emu_nccl_protocol_names[__builtin_ctz(op->method.protocols)]);
}

static void put_outcome(struct batch *batch, const struct emu_record_op *op)
{
	if (op->start > op->issue)
		put_number(batch, "queued_ns", op->start - op->issue);
	if (op->lag)
		put_number(batch, "lag_ns", op->lag);
	if (op->late || op->stall)
		put_number(batch, "host_ns", op->late + op->stall);
	if (op->invented)
		put_word(batch, "invented", emu_invention_name(op->invented));
	if (!emu_op_finished(op)) {
		batch_text(batch, ",\"unfinished\":true");
	} else if (op->end > op->start && op->op.bytes) {
		double bits = 8.0 * op->op.bytes * emu_op_bus_factor(&op->op);

		put_number(batch, "bus_bits_per_s",
			   (int64_t)fmin(1e9 * bits / (op->end - op->start), 1e18));
	}
}

static void write_ops(struct trace *trace)
{
	const struct emu_record *record = trace->record;

	for (size_t i = 0; i < record->nr_ops; i++) {
		const struct emu_record_op *op = &record->ops[i];
		struct emu_span span = { op->start, emu_op_finished(op) ? op->end : record->end };

		batch_event(&trace->batch, take_lane(trace, span), emu_op_name(op->op.kind),
			    span_in(trace, span));
		put_call(&trace->batch, op);
		put_outcome(&trace->batch, op);
		batch_text(&trace->batch, "}}");
	}
}

void trace_begin(FILE *out, const struct run *run)
{
	char name[64];

	snprintf(name, sizeof(name), "trainemu: rank %lld of %lld", (long long)run->record.rank,
		 (long long)run->record.config.world);
	begin_trace(out, name);
}

void trace_finish(FILE *out, const struct run *run, int64_t base)
{
	const struct emu_record *record = &run->record;
	struct trace trace = { .record = record,
			       .shift = record->realtime ? record->realtime - base - record->start :
							   0,
			       .batch.out = out };

	write_steps(out, &trace, &run->analysis.steps);
	write_marks(out, &trace);
	write_waits(out, &trace);
	write_ops(&trace);
	batch_flush(&trace.batch);
	if (record->realtime)
		end_dated_trace(out, base);
	else
		end_trace(out);
}

void report_write_trace(FILE *out, const struct run *run)
{
	trace_begin(out, run);
	trace_finish(out, run, run->record.realtime / QUARTER_YEAR_NS * QUARTER_YEAR_NS);
}
