/* SPDX-License-Identifier: MIT */
/*
 * Where NCCL's own output goes. Nobody needs to read it back, so it is one page of the GPU's
 * memory, mapped again and again. Where that cannot be had it is the host's memory, which is slower
 * but takes nothing from the job either.
 */
#ifndef SHIM_CUDA_SINK_H
#define SHIM_CUDA_SINK_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct gpu;

struct sink {
	char *start;
	size_t size;
	bool on_host;
	int device;
	uint64_t page; /* the driver's handle */
	size_t page_size;
};

/* Stays valid for good, and all who ask share it. Stops the run if there is no memory. */
void *sink_of(struct gpu *gpu, size_t size);

#endif
