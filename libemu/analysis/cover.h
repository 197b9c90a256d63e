/* SPDX-License-Identifier: MIT */
/* The time that a set of spans covers, counting once what several do. */
#ifndef LIBEMU_ANALYSIS_COVER_H
#define LIBEMU_ANALYSIS_COVER_H

#include <stddef.h>
#include <stdint.h>

struct emu_span {
	int64_t start, end;
};

/* Leaves @spans sorted and disjoint, and returns how many that takes. */
size_t emu_cover_merge(struct emu_span *spans, size_t n);

/* How much of @window is covered by @spans, which are merged. */
int64_t emu_cover_within(const struct emu_span *spans, size_t n, struct emu_span window);

#endif
