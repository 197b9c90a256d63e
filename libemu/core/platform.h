/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* All that libemu/core asks of its surroundings, so that a kernel can compile it too. */
#ifndef LIBEMU_CORE_PLATFORM_H
#define LIBEMU_CORE_PLATFORM_H

#ifdef __KERNEL__
#include <linux/errno.h>
#include <linux/limits.h>
#include <linux/mm.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/types.h>

#define emu_platform_size(bytes) kmalloc_size_roundup(bytes)
#define emu_platform_alloc(bytes) kvzalloc(bytes, GFP_KERNEL_ACCOUNT | __GFP_NOWARN)
#define emu_platform_free(memory) kvfree(memory)
/* In loops whose length is up to a schedule or a stream. */
#define emu_platform_yield() ((void)(need_resched() && cond_resched()))
#else
#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define emu_platform_size(bytes) (bytes)
#define emu_platform_alloc(bytes) calloc(1, bytes)
#define emu_platform_free(memory) free(memory)
#define emu_platform_yield() ((void)0)
#endif

#define EMU_NEVER ((int64_t)1 << 62)
#define EMU_LONG_AGO (-EMU_NEVER)

#define emu_container_of(pointer, type, member) \
	((type *)(void *)((char *)(pointer)-offsetof(type, member)))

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
