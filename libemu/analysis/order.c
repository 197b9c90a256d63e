// SPDX-License-Identifier: MIT
#include "libemu/analysis/order.h"

#include <errno.h>
#include <stdlib.h>

struct entry {
	struct emu_sort_key key;
	uint32_t index;
};

static int compare_entries(const void *a, const void *b)
{
	const struct entry *x = a, *y = b;

	if (x->key.major != y->key.major)
		return x->key.major > y->key.major ? 1 : -1;
	if (x->key.minor != y->key.minor)
		return x->key.minor > y->key.minor ? 1 : -1;
	return (x->index > y->index) - (x->index < y->index);
}

int emu_order_ops(const struct emu_record *record, emu_op_key *key, struct emu_order *order)
{
	struct entry *entries = calloc(record->nr_ops + 1, sizeof(*entries));
	bool sorted = true;
	size_t n = 0;

	*order = (struct emu_order){ .index = calloc(record->nr_ops + 1, sizeof(*order->index)) };
	if (!entries || !order->index || record->nr_ops > UINT32_MAX) {
		free(entries);
		return -ENOMEM;
	}
	for (size_t i = 0; i < record->nr_ops; i++) {
		if (!emu_op_finished(&record->ops[i]))
			continue;
		entries[n] = (struct entry){ key(&record->ops[i]), i };
		sorted = sorted && (!n || compare_entries(&entries[n - 1], &entries[n]) < 0);
		n++;
	}
	if (!sorted)
		qsort(entries, n, sizeof(*entries), compare_entries);
	for (; order->count < n; order->count++)
		order->index[order->count] = entries[order->count].index;
	free(entries);
	return 0;
}

struct emu_sort_key emu_key_of_end(const struct emu_record_op *op)
{
	return (struct emu_sort_key){ .major = op->end };
}
