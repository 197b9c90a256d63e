/* SPDX-License-Identifier: MIT */
/*
 * Keeps the beginnings of the latest sends on the GPU, since the job may reuse a buffer long before
 * the receive that echoes it. Nothing is kept or fetched during a capture: the graph would run
 * again when the slot has gone to another send.
 */
#ifndef SHIM_CUDA_SHELF_H
#define SHIM_CUDA_SHELF_H

#include "shim/cuda/driver.h"
#include "shim/cuda/fill.h"

#define SHELF_SLOTS 32
#define SHELF_SLOT_BYTES ((uint64_t)64 << 10)

struct gpu;

struct shelf {
	char *memory;
	uint64_t tickets;	   /* the latest that was given out */
	CUevent used[SHELF_SLOTS]; /* orders the streams that use a slot */
};

/* Returns a ticket, or 0 if nothing was kept, as when the GPU has no memory to spare. */
uint64_t shelf_keep(struct gpu *gpu, CUstream stream, const void *data, uint64_t size);

/* Repeats what was kept over the same @size. Returns false if it has gone. */
bool shelf_fetch(struct gpu *gpu, CUstream stream, uint64_t ticket, void *to, uint64_t size);

#endif
