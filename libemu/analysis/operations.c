// SPDX-License-Identifier: MIT
#include "libemu/analysis/operations.h"

#include <errno.h>
#include <stdlib.h>

#include "libemu/analysis/stats.h"

static int compare_keys(const void *a, const void *b)
{
	const struct emu_record_op *x = ((const struct emu_op_row *)a)->first;
	const struct emu_record_op *y = ((const struct emu_op_row *)b)->first;

	if (x->op.kind != y->op.kind)
		return x->op.kind > y->op.kind ? 1 : -1;
	if (x->op.bytes != y->op.bytes)
		return x->op.bytes > y->op.bytes ? 1 : -1;
	return (x->group > y->group) - (x->group < y->group);
}

static int compare_totals(const void *a, const void *b)
{
	const struct emu_op_row *x = a, *y = b;

	return (x->total_ns < y->total_ns) - (x->total_ns > y->total_ns) ?: compare_keys(a, b);
}

static struct emu_op_row fold(const struct emu_op_row *rows, size_t n, double *times)
{
	const struct emu_op *op = &rows->first->op;
	struct emu_op_row row = { .first = rows->first, .count = n };

	for (size_t i = 0; i < n; i++) {
		times[i] = rows[i].first->end - rows[i].first->start;
		row.total_ns += times[i];
	}
	row.median_ns = emu_stats_of(times, n).median;
	if (row.median_ns > 0)
		row.bus_bits_per_s = 8e9 * emu_op_bus_factor(op) * op->bytes / row.median_ns;
	return row;
}

int emu_op_table_make(const struct emu_record *record, struct emu_op_table *table)
{
	struct emu_op_row *rows = calloc(record->nr_ops + 1, sizeof(*rows));
	double *times = calloc(record->nr_ops + 1, sizeof(*times));
	size_t n = 0;

	*table = (struct emu_op_table){ .row = rows };
	if (!rows || !times) {
		free(times);
		return -ENOMEM;
	}
	for (size_t i = 0; i < record->nr_ops; i++) {
		if (emu_op_finished(&record->ops[i]))
			rows[n++].first = &record->ops[i];
	}
	qsort(rows, n, sizeof(*rows), compare_keys);
	for (size_t first = 0, end = 0; first < n; first = end) {
		while (end < n && !compare_keys(&rows[first], &rows[end]))
			end++;
		rows[table->count++] = fold(rows + first, end - first, times);
	}
	qsort(rows, table->count, sizeof(*rows), compare_totals);
	free(times);
	return 0;
}
