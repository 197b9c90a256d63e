/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that libemu/core asks of its surroundings, so that a kernel can compile it too. */
#ifndef LIBEMU_CORE_PLATFORM_H
#define LIBEMU_CORE_PLATFORM_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define EMU_NEVER ((int64_t)1 << 62)
#define EMU_LONG_AGO (-EMU_NEVER)

#define emu_container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Zeroed; NULL only on failure. */
static inline void *emu_alloc(size_t count, size_t size)
{
	return calloc(count ? count : 1, size);
}

static inline void emu_free(void *memory)
{
	free(memory);
}

static inline int64_t emu_min(int64_t a, int64_t b)
{
	return a < b ? a : b;
}

static inline int64_t emu_max(int64_t a, int64_t b)
{
	return a > b ? a : b;
}

static inline int64_t emu_div_up(int64_t a, int64_t b)
{
	return (a + b - 1) / b;
}

/* @position on a ring of @size, for positions on either side of it. */
static inline uint32_t emu_wrap(int64_t position, int64_t size)
{
	return (uint32_t)((position % size + size) % size);
}

#endif
