// SPDX-License-Identifier: MIT
#include "shim/values/noise.h"

#include <pthread.h>

/* A prime, so that the rows of a matrix differ. */
#define PERIOD 4099

static char patterns[NUMBER_FORMATS][PERIOD * sizeof(uint64_t)];

static void make_patterns(void)
{
	for (int format = NOT_FLOATING + 1; format < NUMBER_FORMATS; format++) {
		size_t width = number_width(format);

		for (size_t i = 0; i < PERIOD; i++)
			memcpy(patterns[format] + i * width, &(uint64_t){ number_noise(format, i) },
			       width);
	}
}

struct tiling noise_tiling(void *memory, size_t size, enum number_format format)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_patterns);
	return tiling_of(memory, size, patterns[format],
			 format ? PERIOD * number_width(format) : 0);
}
