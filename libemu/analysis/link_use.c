// SPDX-License-Identifier: MIT
#include "libemu/analysis/link_use.h"

#include <math.h>
#include <sys/param.h>

/* An operation's place among the bins. */
struct reach {
	double from, to;
	int first, end;
};

struct traffic {
	struct emu_span span;
	struct emu_use_bin amount; /* bits, and nanoseconds of the NIC */
	double need;		   /* the part of the link that it would use alone */
};

struct finder {
	struct emu_link_use *use;
	double width;		   /* of a bin */
	double need[EMU_USE_BINS]; /* of all operations together */
};

typedef void traffic_handler(struct finder *finder, const struct traffic *traffic);

static struct reach reach_of(const struct finder *finder, struct emu_span span)
{
	double from = (span.start - finder->use->span.start) / finder->width;
	double to = fmax(from + MAX(span.end - span.start, 1) / finder->width,
			 nextafter(from, INFINITY));

	return (struct reach){ from, to, (int)fmin(fmax(from, 0), EMU_USE_BINS),
			       (int)fmin(fmax(ceil(to), 0), EMU_USE_BINS) };
}

static double part_in(struct reach reach, int bin)
{
	return fmin(reach.to, bin + 1) - fmax(reach.from, bin);
}

static void add_need(struct finder *finder, const struct traffic *traffic)
{
	const struct reach reach = reach_of(finder, traffic->span);

	for (int i = reach.first; i < reach.end; i++)
		finder->need[i] += traffic->need * part_in(reach, i);
}

/* An operation moves less while others share the link. */
static double progress_in(const struct finder *finder, struct reach reach, int bin)
{
	return part_in(reach, bin) / fmax(finder->need[bin], 1);
}

static void spread(struct finder *finder, const struct traffic *traffic)
{
	const struct reach reach = reach_of(finder, traffic->span);
	double whole = fmax(-reach.from, 0) + fmax(reach.to - EMU_USE_BINS, 0);

	for (int i = reach.first; i < reach.end; i++)
		whole += progress_in(finder, reach, i);
	for (int i = reach.first; i < reach.end && whole > 0; i++) {
		double part = progress_in(finder, reach, i) / whole / finder->width;
		struct emu_use_bin *bin = &finder->use->bin[i];

		bin->sent += 1e9 * traffic->amount.sent * part;
		bin->received += 1e9 * traffic->amount.received * part;
		bin->out += traffic->amount.out * part;
		bin->in += traffic->amount.in * part;
	}
}

static struct traffic emulated_traffic(const struct emu_replay *replay,
				       const struct emu_record_op *op, double slowdown)
{
	struct emu_sharer flow = emu_replay_flow(replay, op);
	/* A dictated time was recorded with the link as it then was. */
	double work = flow.work * (op->dictated == EMU_ABSENT ? slowdown : 1);
	double lag = fmin(flow.delay, fmax(op->end - op->start - work, 0));

	return (struct traffic){
		{ op->start + (int64_t)lag, op->end },
		{ 8.0 * op->sent, 8.0 * op->received, work * flow.out, work * flow.in },
		fmax(flow.out, flow.in),
	};
}

static struct traffic traced_traffic(const struct emu_record_op *op)
{
	double bits = 8 * emu_op_bus_factor(&op->op) * op->op.bytes;

	return (struct traffic){
		.span = { op->start, op->end },
		.amount.sent = op->op.kind == EMU_OP_RECV ? 0 : bits,
		.amount.received = op->op.kind == EMU_OP_SEND ? 0 : bits,
	};
}

static void each_traffic(struct finder *finder, const struct emu_record *record,
			 const struct emu_replay *replay, traffic_handler *handle)
{
	const struct emu_record_change *change = record->changes;
	int64_t first_rate = record->config.rate_bits_per_s, rate = first_rate;
	size_t changes = record->nr_changes;

	for (size_t i = 0; i < record->nr_ops && record->ops[i].issue < finder->use->span.end;
	     i++) {
		const struct emu_record_op *op = &record->ops[i];
		struct traffic traffic;

		for (; changes && change->time <= op->issue; changes--, change++)
			rate = change->rate_bits_per_s ?: rate;
		if (op->end <= finder->use->span.start || !emu_op_timed(record, op))
			continue;
		traffic = replay ? emulated_traffic(replay, op, (double)first_rate / rate) :
				   traced_traffic(op);
		handle(finder, &traffic);
	}
}

void emu_link_use_find(struct emu_link_use *use, const struct emu_record *record,
		       const struct emu_replay *replay, struct emu_span span)
{
	struct finder finder = { use, .width = (double)(span.end - span.start) / EMU_USE_BINS };

	*use = (struct emu_link_use){ .span = span };
	if (finder.width <= 0)
		return;
	each_traffic(&finder, record, replay, add_need);
	each_traffic(&finder, record, replay, spread);
}
