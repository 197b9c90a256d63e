// SPDX-License-Identifier: MIT
#include "libemu/analysis/operations.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

struct folder {
	const struct emu_record_op *ops;
	float *exposed; /* for each of them, over the number of steady steps */
	double *times;
};

/* The record does not say what a wait was for, so it is put down to the operation that ends next.
 */
static void blame_waits(const struct emu_record *record, const struct emu_steps *steps,
			const struct emu_order *by_end, float *exposed)
{
	int64_t from = steps->step[steps->first_steady].span.start;
	int64_t until = steps->step[steps->count - 1].span.end;
	size_t wait = 0;

	for (size_t i = 0; i < by_end->count && from < until; i++) {
		const struct emu_record_op *op = &record->ops[by_end->index[i]];
		struct emu_span span = { MAX(from, op->issue), MIN(op->end, until) };
		int64_t waited = 0;

		if (span.end <= span.start)
			continue;
		while (wait < record->nr_waits && record->waits[wait].end <= span.start)
			wait++;
		for (size_t k = wait; k < record->nr_waits && record->waits[k].start < span.end;
		     k++)
			waited += MIN(record->waits[k].end, span.end) -
				  MAX(record->waits[k].start, span.start);
		exposed[by_end->index[i]] = (float)waited / (float)emu_steps_steady(steps);
		from = span.end;
	}
}

static struct emu_sort_key key_of_row(const struct emu_record_op *op)
{
	return (struct emu_sort_key){ (uint64_t)op->op.kind << 32 | op->group, op->op.bytes };
}

static bool in_one_row(const struct emu_record_op *a, const struct emu_record_op *b)
{
	return a->op.kind == b->op.kind && a->group == b->group && a->op.bytes == b->op.bytes;
}

static int compare_totals(const void *a, const void *b)
{
	const struct emu_op_row *x = a, *y = b;

	return (x->total_ns < y->total_ns) - (x->total_ns > y->total_ns) ?:
		       (x->first > y->first) - (x->first < y->first);
}

static struct emu_op_row fold(const struct folder *folder, const uint32_t *members, size_t n)
{
	struct emu_op_row row = { .first = &folder->ops[*members], .count = n };
	const struct emu_op *op = &row.first->op;

	for (size_t i = 0; i < n; i++) {
		folder->times[i] = folder->ops[members[i]].end - folder->ops[members[i]].start;
		row.total_ns += folder->times[i];
		row.exposed_ns += folder->exposed[members[i]];
	}
	row.median_ns = emu_median_of(folder->times, n);
	if (row.median_ns > 0)
		row.bus_bits_per_s = 8e9 * emu_op_bus_factor(op) * op->bytes / row.median_ns;
	return row;
}

/* While the rows are still by kind and group. */
static void find_awaited(struct emu_op_table *table)
{
	double most = 0, sum = 0;

	for (size_t i = 0; i < table->count; i++) {
		const struct emu_op_row *row = &table->row[i];

		if (i && key_of_row(row->first).major != key_of_row(row[-1].first).major)
			sum = 0;
		sum += row->exposed_ns;
		if (sum > most) {
			most = sum;
			table->awaited = row->first;
		}
	}
}

static void fill(struct emu_op_table *table, const struct folder *folder,
		 const struct emu_order *order)
{
	const uint32_t *index = order->index;

	for (size_t first = 0, end = 0; first < order->count; first = end) {
		while (end < order->count &&
		       in_one_row(&folder->ops[index[first]], &folder->ops[index[end]]))
			end++;
		table->row[table->count++] = fold(folder, index + first, end - first);
	}
	find_awaited(table);
	qsort(table->row, table->count, sizeof(*table->row), compare_totals);
}

int emu_op_table_make(const struct emu_record *record, const struct emu_steps *steps,
		      const struct emu_order *by_end, struct emu_op_table *table)
{
	struct folder folder = { record->ops, calloc(record->nr_ops + 1, sizeof(float)),
				 calloc(record->nr_ops + 1, sizeof(double)) };
	struct emu_order order;
	int err = emu_order_ops(record, key_of_row, &order);

	*table = (struct emu_op_table){ .row = calloc(record->nr_ops + 1, sizeof(*table->row)) };
	if (!table->row || !folder.exposed || !folder.times)
		err = -ENOMEM;
	if (!err && emu_steps_steady(steps))
		blame_waits(record, steps, by_end, folder.exposed);
	if (!err)
		fill(table, &folder, &order);
	free(order.index);
	free(folder.exposed);
	free(folder.times);
	return err;
}
