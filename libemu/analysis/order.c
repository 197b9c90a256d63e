// SPDX-License-Identifier: MIT
#include "libemu/analysis/order.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct entry {
	struct emu_sort_key key;
	uint32_t index;
};

static bool precedes(const struct entry *a, const struct entry *b)
{
	return a->key.major != b->key.major ? a->key.major < b->key.major :
					      a->key.minor < b->key.minor;
}

/* A stable merge sort, which takes a fraction of qsort()'s time. @spare has room for half. */
static void sort_entries(struct entry *entries, size_t n, struct entry *spare)
{
	for (size_t width = 1; width < n; width *= 2) {
		for (size_t middle = width; middle < n; middle += 2 * width) {
			size_t left = middle, right = MIN(width, n - middle),
			       first = middle - width;

			if (!precedes(&entries[middle], &entries[middle - 1]))
				continue;
			memcpy(spare, entries + middle, right * sizeof(*spare));
			while (right) {
				struct entry *last = &entries[left + right - 1];

				if (left > first && precedes(&spare[right - 1], &entries[left - 1]))
					*last = entries[--left];
				else
					*last = spare[--right];
			}
		}
	}
}

int emu_order_ops(const struct emu_record *record, emu_op_key *key, struct emu_order *order)
{
	struct entry *entries = calloc(record->nr_ops + record->nr_ops / 2 + 1, sizeof(*entries));
	size_t n = 0;

	*order = (struct emu_order){ .index = calloc(record->nr_ops + 1, sizeof(*order->index)) };
	if (!entries || !order->index || record->nr_ops > UINT32_MAX) {
		free(entries);
		return -ENOMEM;
	}
	for (size_t i = 0; i < record->nr_ops; i++)
		if (emu_op_finished(&record->ops[i]))
			entries[n++] = (struct entry){ key(&record->ops[i]), i };
	sort_entries(entries, n, entries + n);
	for (; order->count < n; order->count++)
		order->index[order->count] = entries[order->count].index;
	free(entries);
	return 0;
}

struct emu_sort_key emu_key_of_end(const struct emu_record_op *op)
{
	return (struct emu_sort_key){ .major = op->end };
}
