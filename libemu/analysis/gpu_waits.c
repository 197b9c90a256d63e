// SPDX-License-Identifier: MIT
/*
 * A bracket in which a kernel ended was a wait for it. Of a kernel that was queued outside any
 * bracket, as by a graph, nothing tells what ran beside it, and the job is taken to have waited.
 */
#include "libemu/analysis/gpu_waits.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "libemu/analysis/record_order.h"
#include "libemu/array.h"

/* Spans and brackets both begin with a span. */
static int compare_starts(const void *a, const void *b)
{
	const struct emu_span *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

static int compare_ends(const void *a, const void *b)
{
	const struct emu_span *x = a, *y = b;

	return (x->end > y->end) - (x->end < y->end);
}

static int place_time(const void *time, const void *member)
{
	const struct emu_span *span = member;

	return (*(const int64_t *)time > span->end) - (*(const int64_t *)time < span->start);
}

static int place_end(const void *span, const void *kernel)
{
	return -place_time(&((const struct emu_span *)kernel)->end, span);
}

static bool add_wait(struct emu_record *record, struct emu_span wait)
{
	return EMU_APPEND(record->waits, record->nr_waits, &wait);
}

static bool wait_for_all(struct emu_record *record)
{
	for (size_t i = 0; i < record->nccl.nr_kernels; i++)
		if (!add_wait(record, record->nccl.kernels[i]))
			return false;
	return true;
}

static bool wait_in_brackets(struct emu_record *record)
{
	struct emu_record_nccl *nccl = &record->nccl;
	size_t hint = 0;

	emu_sort_nearly_sorted(nccl->kernels, nccl->nr_kernels, sizeof(*nccl->kernels),
			       compare_ends);
	for (size_t i = 0; i < nccl->nr_brackets; i++) {
		struct emu_span gpu = nccl->brackets[i].gpu;
		struct emu_span ends = { gpu.start, gpu.end + EMU_STAMP_SLACK_NS };

		if (emu_search_near(&ends, nccl->kernels, nccl->nr_kernels, sizeof(ends), place_end,
				    &hint) &&
		    !add_wait(record, gpu))
			return false;
	}
	return true;
}

static bool date_ops(struct emu_record *record)
{
	struct emu_record_nccl *nccl = &record->nccl;

	emu_sort_nearly_sorted(nccl->brackets, nccl->nr_brackets, sizeof(*nccl->brackets),
			       compare_starts);
	for (struct emu_record_op *op = record->ops; op < record->ops + record->nr_ops; op++) {
		const struct emu_record_bracket *bracket;

		if (op->method.library != EMU_NCCL || !emu_op_finished(op))
			continue;
		bracket = bsearch(&op->issue, nccl->brackets, nccl->nr_brackets, sizeof(*bracket),
				  place_time);
		if (bracket)
			op->issue = MIN(bracket->gpu.start, op->start);
		else if (!add_wait(record, (struct emu_span){ op->start, op->end }))
			return false;
	}
	return true;
}

int emu_find_gpu_waits(struct emu_record *record)
{
	if (!record->nccl.nr_brackets || !record->nccl.nr_kernels)
		return wait_for_all(record) ? 0 : -ENOMEM;
	return wait_in_brackets(record) && date_ops(record) ? 0 : -ENOMEM;
}
