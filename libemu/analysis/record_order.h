/* SPDX-License-Identifier: MIT */
/* qsort() and bsearch() for a record's lines, which come nearly in order. */
#ifndef LIBEMU_ANALYSIS_RECORD_ORDER_H
#define LIBEMU_ANALYSIS_RECORD_ORDER_H

#include <stddef.h>

typedef int emu_comparison(const void *a, const void *b);

void emu_sort_nearly_sorted(void *items, size_t count, size_t size, emu_comparison *compare);

/* Looks first at the item *@hint and the next, and leaves there the index of what it finds. */
const void *emu_search_near(const void *key, const void *items, size_t count, size_t size,
			    emu_comparison *compare, size_t *hint);

#endif
