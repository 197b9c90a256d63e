/* SPDX-License-Identifier: MIT */
/* A run's finished operations, by kind, size and group. */
#ifndef LIBEMU_ANALYSIS_OPERATIONS_H
#define LIBEMU_ANALYSIS_OPERATIONS_H

#include "libemu/analysis/order.h"
#include "libemu/analysis/steps.h"

struct emu_op_row {
	const struct emu_record_op *first; /* in the record */
	size_t count;
	double median_ns, total_ns;
	double bus_bits_per_s; /* at the median, as nccl-tests defines it */
	double exposed_ns;     /* the mean wait for them in a steady step */
};

struct emu_op_table {
	struct emu_op_row *row; /* the most total time first */
	size_t count;
	/* Of the kind and group that the steady steps wait for most, if they wait for any. */
	const struct emu_record_op *awaited;
};

/* Returns 0 or -ENOMEM. Either way, free table->row. */
int emu_op_table_make(const struct emu_record *record, const struct emu_steps *steps,
		      const struct emu_order *by_end, struct emu_op_table *table);

#endif
