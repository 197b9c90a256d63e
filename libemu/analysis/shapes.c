// SPDX-License-Identifier: MIT
#include "libemu/analysis/shapes.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "libemu/analysis/order.h"
#include "libemu/array.h"

/* A series with more sizes is timed at some, about this far apart, and read off the lines between.
 */
#define MAX_EXACT_SIZES 32
#define KNOT_RATIO 1.25
/* With more series, roots that are about as far from the real rank make one. */
#define MAX_EXACT_SERIES 64
#define DISTANCES 16
#define MAX_HOST_DELAY_NS 60e9

struct series {
	struct emu_op op;
	struct emu_method method;
};

static struct series series_of(const struct emu_record_op *op, bool coarse)
{
	struct series series = { op->op, op->method };
	uint64_t ranks = op->op.ranks,
		 distance = (op->op.rank + ranks - op->op.root % ranks) % ranks;

	series.op.bytes = 0;
	if (coarse && !emu_op_paired(&op->op))
		series.op.root = distance ? 1 + distance * DISTANCES / ranks : 0;
	return series;
}

static bool in_one_series(const struct emu_record_op *a, const struct emu_record_op *b, bool coarse)
{
	const struct series x = series_of(a, coarse), y = series_of(b, coarse);

	return !memcmp(&x, &y, sizeof(x));
}

/* Two series with one hash would only cut each other into pieces. */
static uint64_t hash_of(struct series series)
{
	uint32_t words[sizeof(series) / sizeof(uint32_t)];
	uint64_t hash = 0;

	memcpy(words, &series, sizeof(words));
	for (size_t i = 0; i < EMU_LENGTH(words); i++)
		hash = (hash + words[i]) * UINT64_C(0x9e3779b97f4a7c15);
	return hash;
}

static struct emu_sort_key exact_key(const struct emu_record_op *op)
{
	return (struct emu_sort_key){ hash_of(series_of(op, false)), op->op.bytes };
}

static struct emu_sort_key coarse_key(const struct emu_record_op *op)
{
	return (struct emu_sort_key){ hash_of(series_of(op, true)), op->op.bytes };
}

static bool has_many_series(const struct emu_record *record)
{
	uint64_t seen[MAX_EXACT_SERIES];
	size_t count = 0;

	for (size_t i = 0; i < record->nr_ops; i++) {
		uint64_t hash = exact_key(&record->ops[i]).major;
		size_t k = 0;

		while (k < count && seen[k] != hash)
			k++;
		if (k == MAX_EXACT_SERIES)
			return true;
		seen[k] = hash;
		count += k == count;
	}
	return false;
}

static int gather(struct emu_shapes *shapes, const struct emu_record *record,
		  const struct emu_order *order, int64_t since, bool coarse)
{
	struct emu_op_shape *shape = NULL;
	double host_delays = 0, members = 0;

	for (size_t i = 0; i < order->count; i++) {
		const struct emu_record_op *op = &record->ops[order->index[i]];
		bool first = !shape || !in_one_series(shape->op, op, coarse);

		if (first || shape->bytes != op->op.bytes) {
			const struct emu_op_shape next = { op, op->op.bytes, .first = first };

			if (!EMU_APPEND(shapes->shape, shapes->count, &next))
				return -ENOMEM;
			shape = &shapes->shape[shapes->count - 1];
			host_delays = members = 0;
		}
		host_delays += op->host_delay;
		shape->host_delay = (float)(host_delays / ++members);
		shape->recent |= op->end > since;
		shapes->of[order->index[i]] = shapes->count - 1;
	}
	return 0;
}

int emu_shapes_find(struct emu_shapes *shapes, const struct emu_record *record, int64_t since)
{
	bool coarse = has_many_series(record);
	struct emu_order order;
	int err = emu_order_ops(record, coarse ? coarse_key : exact_key, &order);

	*shapes = (struct emu_shapes){ .of = calloc(record->nr_ops + 1, sizeof(*shapes->of)) };
	err = err ?: shapes->of ? gather(shapes, record, &order, since, coarse) : -ENOMEM;
	free(order.index);
	return err;
}

void emu_shapes_free(struct emu_shapes *shapes)
{
	free(shapes->shape);
	free(shapes->of);
}

struct clock {
	struct emu_config config; /* a view */
	emu_op_timer *timer;
};

static const struct emu_shape_time untimed = { .alone = EMU_ABSENT };

static bool is_sound(const struct emu_op *op)
{
	return op->kind < EMU_OP_KINDS && op->rank < op->ranks && op->root < op->ranks && op->width;
}

static struct emu_shape_time time_one(struct clock *clock, const struct emu_record_op *op,
				      double host_delay)
{
	struct emu_op_time time;

	clock->config.host_delay_ns = llround(host_delay);
	if (host_delay > MAX_HOST_DELAY_NS || !is_sound(&op->op) ||
	    clock->timer(&clock->config, &op->op, &op->method, &time))
		return untimed;
	return (struct emu_shape_time){ time.rank_ns, time.link_ns };
}

static void interpolate(const struct emu_op_shape *shape, struct emu_shape_time *times, size_t last)
{
	const struct emu_shape_time low = times[0], high = times[last];
	bool timed = low.alone != EMU_ABSENT && high.alone != EMU_ABSENT;

	for (size_t i = 1; i < last; i++) {
		double way = (double)(shape[i].bytes - shape->bytes) /
			     (shape[last].bytes - shape->bytes);

		times[i].alone = timed ? low.alone + way * (high.alone - low.alone) : EMU_ABSENT;
		times[i].link = low.link + way * (high.link - low.link);
	}
}

static void time_at_knots(struct clock *clock, const struct emu_op_shape *shape, size_t count,
			  struct emu_shape_time *times)
{
	double host_delay = 0;

	for (size_t i = 0; i < count; i++)
		host_delay += shape[i].host_delay / (double)count;
	times[0] = time_one(clock, shape->op, host_delay);
	for (size_t knot = 0, next = 1; next < count; knot = next++) {
		while (next + 1 < count && shape[next + 1].bytes <= KNOT_RATIO * shape[knot].bytes)
			next++;
		times[next] = time_one(clock, shape[next].op, host_delay);
		interpolate(shape + knot, times + knot, next - knot);
	}
}

void emu_shapes_time(const struct emu_shapes *shapes, const struct emu_config *config,
		     emu_op_timer *timer, bool only_recent, struct emu_shape_time *times)
{
	const struct emu_op_shape *shape = shapes->shape;
	struct clock clock = { *config, timer };

	/* Reading a record loads none of the files that it names. */
	clock.config.plugin_path = clock.config.compression.layers = NULL;
	for (size_t first = 0, end = 0; first < shapes->count; first = end) {
		bool wanted = !only_recent;

		do
			wanted |= shape[end++].recent;
		while (end < shapes->count && !shape[end].first);
		if (wanted && end - first > MAX_EXACT_SIZES) {
			time_at_knots(&clock, shape + first, end - first, times + first);
			continue;
		}
		for (size_t i = first; i < end; i++)
			times[i] = wanted ? time_one(&clock, shape[i].op, shape[i].host_delay) :
					    untimed;
	}
}
