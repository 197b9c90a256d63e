// SPDX-License-Identifier: MIT
#include "libemu/analysis/cover.h"

#include <sys/param.h>

#include "libemu/analysis/record_order.h"

static int compare_starts(const void *a, const void *b)
{
	const struct emu_span *x = a, *y = b;

	return (x->start > y->start) - (x->start < y->start);
}

size_t emu_cover_merge(struct emu_span *spans, size_t n)
{
	size_t last = 0;

	if (!n)
		return 0;
	emu_sort_nearly_sorted(spans, n, sizeof(*spans), compare_starts);
	for (size_t i = 1; i < n; i++) {
		if (spans[i].start > spans[last].end)
			spans[++last] = spans[i];
		else
			spans[last].end = MAX(spans[last].end, spans[i].end);
	}
	return last + 1;
}

int64_t emu_cover_within(const struct emu_span *spans, size_t n, struct emu_span window)
{
	size_t first = 0, limit = n;
	int64_t covered = 0;

	while (first < limit) {
		size_t middle = first + (limit - first) / 2;

		if (spans[middle].end <= window.start)
			first = middle + 1;
		else
			limit = middle;
	}
	for (size_t i = first; i < n && spans[i].start < window.end; i++)
		covered += MIN(spans[i].end, window.end) - MAX(spans[i].start, window.start);
	return covered;
}
