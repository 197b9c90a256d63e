/* SPDX-License-Identifier: MIT */
/* Turns a GPU's times into the host's. */
#ifndef SHIM_CUDA_CLOCK_H
#define SHIM_CUDA_CLOCK_H

#include <stdint.h>

#include "libemu/core/platform.h"

/* Two quartz clocks drift apart by less than one part in this. */
#define CLOCK_DRIFT 20000

/* Starts zeroed. */
struct gpu_clock {
	int64_t offset, measured;
};

/* A time is seen only after it has passed, so the least delay is nearest the clocks' offset. */
static inline int64_t clock_to_host(struct gpu_clock *clock, uint64_t gpu_time, int64_t now)
{
	int64_t delay = (int64_t)(now - gpu_time);
	int64_t drifted = clock->offset + (now - clock->measured) / CLOCK_DRIFT;

	clock->offset = clock->measured ? emu_min(drifted, delay) : delay;
	clock->measured = now;
	return emu_max((int64_t)(gpu_time + clock->offset), 1);
}

#endif
