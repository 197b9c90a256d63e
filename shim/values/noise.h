/* SPDX-License-Identifier: MIT */
/* Stands in for data that only a peer would know. Zeros would make later compute too fast. */
#ifndef SHIM_VALUES_NOISE_H
#define SHIM_VALUES_NOISE_H

#include "shim/values/tiling.h"

enum number_format {
	NOT_FLOATING,
	FLOAT16,
	BFLOAT16,
	FLOAT32,
	FLOAT64,
	NUMBER_FORMATS,
};

/* The same in every run, with magnitudes from 1/16 to 1. Zeros for NOT_FLOATING. */
struct tiling noise_tiling(void *memory, size_t size, enum number_format format);

#endif
