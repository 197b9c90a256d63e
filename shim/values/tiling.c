// SPDX-License-Identifier: MIT
#include "shim/values/tiling.h"

#include <string.h>

/* The last start that is not after @offset. A message never spans two. */
static size_t start_before(const struct tiling *tiling, size_t offset)
{
	size_t low = 0, high = tiling->nr_starts;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (tiling->starts[middle] <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low ? tiling->starts[low - 1] : 0;
}

static void tile(struct landing *landing, size_t offset, size_t length)
{
	const struct tiling *tiling = emu_container_of(landing, struct tiling, landing);
	char *to = landing->start + offset;
	size_t phase;

	if (!tiling->period) {
		memset(to, 0, length);
		return;
	}
	for (phase = (offset - start_before(tiling, offset)) % tiling->period; length; phase = 0) {
		size_t part = length < tiling->period - phase ? length : tiling->period - phase;

		memmove(to, tiling->pattern + phase, part);
		to += part;
		length -= part;
	}
}

struct tiling tiling_of(void *memory, size_t size, const void *pattern, size_t period)
{
	return (struct tiling){
		.landing = { .start = memory, .size = size, .arrived = tile },
		.pattern = pattern,
		.period = period,
	};
}

void tiling_close(struct tiling *tiling)
{
	landing_close(&tiling->landing);
}

void tiling_fill(struct tiling *tiling)
{
	if (tiling->landing.size)
		tile(&tiling->landing, 0, tiling->landing.size);
}
