/* SPDX-License-Identifier: MIT */
/* Sorts a record's operations by keys that lie together, since they themselves fill no cache. */
#ifndef LIBEMU_ANALYSIS_ORDER_H
#define LIBEMU_ANALYSIS_ORDER_H

#include "libemu/analysis/record.h"

struct emu_sort_key {
	uint64_t major, minor;
};

typedef struct emu_sort_key emu_op_key(const struct emu_record_op *op);

/* Places in record->ops. */
struct emu_order {
	uint32_t *index;
	size_t count;
};

/* The finished operations by @key, and then by issue. Returns 0 or -ENOMEM; free order->index. */
int emu_order_ops(const struct emu_record *record, emu_op_key *key, struct emu_order *order);

struct emu_sort_key emu_key_of_end(const struct emu_record_op *op);

#endif
