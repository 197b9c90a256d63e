// SPDX-License-Identifier: MIT
#include "libemu/analysis/record_order.h"

#include <stdlib.h>
#include <string.h>

#define MOVES_PER_ITEM 8 /* beyond which qsort() takes over */
#define ITEM_MAX_BYTES 256

void emu_sort_nearly_sorted(void *items, size_t count, size_t size, emu_comparison *compare)
{
	size_t moves = 0;
	char *first = items, held[ITEM_MAX_BYTES];

	for (size_t i = 1; i < count; i++) {
		char *item = first + i * size, *place = item;

		for (; place > first && compare(place - size, item) > 0; place -= size)
			moves++;
		if (place == item)
			continue;
		if (moves > MOVES_PER_ITEM * count || size > sizeof(held)) {
			qsort(items, count, size, compare);
			return;
		}
		memcpy(held, item, size);
		memmove(place + size, place, item - place);
		memcpy(place, held, size);
	}
}

const void *emu_search_near(const void *key, const void *items, size_t count, size_t size,
			    emu_comparison *compare, size_t *hint)
{
	const char *first = items, *found;

	for (size_t i = *hint; i < count && i < *hint + 2; i++) {
		if (!compare(key, first + i * size)) {
			*hint = i;
			return first + i * size;
		}
	}
	found = bsearch(key, items, count, size, compare);
	if (found)
		*hint = (found - first) / size;
	return found;
}
