/* SPDX-License-Identifier: MIT */
/* Results that are copies of something: what the real rank contributed, noise or zeros. */
#ifndef SHIM_VALUES_TILING_H
#define SHIM_VALUES_TILING_H

#include "shim/values/landing.h"

struct tiling {
	struct landing landing;
	const char *pattern;
	size_t period;	      /* 0 for zeros */
	const size_t *starts; /* ascending offsets at which the pattern starts afresh */
	size_t nr_starts;
};

struct tiling tiling_of(void *memory, size_t size, const void *pattern, size_t period);
void tiling_close(struct tiling *tiling);

/* All at once, in place of a landing. */
void tiling_fill(struct tiling *tiling);

#endif
