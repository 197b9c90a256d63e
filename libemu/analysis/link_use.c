// SPDX-License-Identifier: MIT
#include "libemu/analysis/link_use.h"

#include <math.h>
#include <sys/param.h>

/* @amount has bits, and nanoseconds of the NIC. */
static void spread(struct emu_link_use *use, struct emu_span span, struct emu_use_bin amount)
{
	double width = (double)(use->span.end - use->span.start) / EMU_USE_BINS;
	double from = (span.start - use->span.start) / width;
	double to = from + MAX(span.end - span.start, 1) / width;

	for (int i = (int)fmin(fmax(from, 0), EMU_USE_BINS); i < EMU_USE_BINS && i < to; i++) {
		double part = to > from ? (fmin(to, i + 1) - fmax(from, i)) / (to - from) : 1;
		struct emu_use_bin *bin = &use->bin[i];

		bin->sent += 1e9 * amount.sent * part / width;
		bin->received += 1e9 * amount.received * part / width;
		bin->out += amount.out * part / width;
		bin->in += amount.in * part / width;
	}
}

static void add_emulated(struct emu_link_use *use, const struct emu_replay *replay,
			 const struct emu_record_op *op, double slowdown)
{
	struct emu_sharer flow = emu_replay_flow(replay, op);
	double work = flow.work * slowdown;
	double lag = fmin(flow.delay, fmax(op->end - op->start - work, 0));

	spread(use, (struct emu_span){ op->start + (int64_t)lag, op->end },
	       (struct emu_use_bin){ 8.0 * op->sent, 8.0 * op->received, work * flow.out,
				     work * flow.in });
}

static void add_traced(struct emu_link_use *use, const struct emu_record_op *op)
{
	double bits = 8 * emu_op_bus_factor(&op->op) * op->op.bytes;

	spread(use, (struct emu_span){ op->start, op->end },
	       (struct emu_use_bin){ .sent = op->op.kind == EMU_OP_RECV ? 0 : bits,
				     .received = op->op.kind == EMU_OP_SEND ? 0 : bits });
}

void emu_link_use_find(struct emu_link_use *use, const struct emu_record *record,
		       const struct emu_replay *replay, struct emu_span span)
{
	double slowdown = 1; /* of the link since the replay's */
	size_t change = 0;

	*use = (struct emu_link_use){ .span = span };
	for (size_t i = 0; i < record->nr_ops && span.end > span.start; i++) {
		const struct emu_record_op *op = &record->ops[i];

		if (op->issue >= span.end)
			break;
		for (; change < record->nr_changes && record->changes[change].time <= op->issue; change++)
			slowdown = (double)record->config.rate_bits_per_s /
				   (record->changes[change].rate_bits_per_s ?: record->config.rate_bits_per_s);
		if (op->end <= span.start)
			continue;
		if (replay)
			add_emulated(use, replay, op, slowdown);
		else if (emu_op_timed(record, op))
			add_traced(use, op);
	}
}
