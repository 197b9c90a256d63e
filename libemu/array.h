/* SPDX-License-Identifier: MIT */
/* Arrays. Those that grow start as NULL, and are freed with free(). */
#ifndef LIBEMU_ARRAY_H
#define LIBEMU_ARRAY_H

#include <stdbool.h>
#include <stddef.h>

#define EMU_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* Copies *@item behind the @count that there are. @array points to the array's pointer. */
bool emu_array_put(void *array, size_t count, const void *item, size_t size);

/* False without memory. */
#define EMU_APPEND(array, count, item) \
	(emu_array_put(&(array), count, 1 ? (item) : (array), sizeof(*(array))) && ++(count))

#endif
