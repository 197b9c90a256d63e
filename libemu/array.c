// SPDX-License-Identifier: MIT
#include "libemu/array.h"

#include <stdlib.h>
#include <string.h>

/* Room doubles at each power of two. */
bool emu_array_put(void *array, size_t count, const void *item, size_t size)
{
	char *items;

	memcpy(&items, array, sizeof(items));
	if (!(count & (count - 1)))
		items = reallocarray(items, count ? 2 * count : 1, size);
	if (!items)
		return false;
	memcpy(items + count * size, item, size);
	memcpy(array, &items, sizeof(items));
	return true;
}
