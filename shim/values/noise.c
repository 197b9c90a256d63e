// SPDX-License-Identifier: MIT
#include "shim/values/noise.h"

#include <pthread.h>
#include <string.h>

/* A prime, so that the rows of a matrix differ. */
#define PERIOD 4099
#define BINADES 4

static const struct {
	size_t width;
	unsigned int fraction_bits;
	uint64_t bias;
} formats[NUMBER_FORMATS] = {
	[FLOAT16] = { 2, 10, 15 },
	[BFLOAT16] = { 2, 7, 127 },
	[FLOAT32] = { 4, 23, 127 },
	[FLOAT64] = { 8, 52, 1023 },
};

static char patterns[NUMBER_FORMATS][PERIOD * sizeof(uint64_t)];

/* Knuth's 64-bit generator, of which only the high bits are good. */
static uint64_t random_bits(uint64_t *state, unsigned int count)
{
	*state = *state * 6364136223846793005u + 1442695040888963407u;
	return *state >> (64 - count);
}

static void make_patterns(void)
{
	uint64_t state = 1;

	for (int format = FLOAT16; format < NUMBER_FORMATS; format++) {
		size_t width = formats[format].width;

		for (size_t i = 0; i < PERIOD; i++) {
			uint64_t bits = formats[format].bias - 1 - random_bits(&state, 8) % BINADES;

			bits <<= formats[format].fraction_bits;
			bits |= random_bits(&state, formats[format].fraction_bits);
			bits |= random_bits(&state, 1) << (8 * width - 1);
			memcpy(patterns[format] + i * width, &bits, width);
		}
	}
}

struct tiling noise_tiling(void *memory, size_t size, enum number_format format)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, make_patterns);
	return tiling_of(memory, size, patterns[format], PERIOD * formats[format].width);
}
