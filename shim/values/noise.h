/* SPDX-License-Identifier: MIT */
/* Stands in for data that only a peer would know. Zeros would make later compute too fast. */
#ifndef SHIM_VALUES_NOISE_H
#define SHIM_VALUES_NOISE_H

#include "shim/values/number.h"
#include "shim/values/tiling.h"

/* Repeats a stretch of number_noise(). Zeros for NOT_FLOATING. */
struct tiling noise_tiling(void *memory, size_t size, enum number_format format);

#endif
