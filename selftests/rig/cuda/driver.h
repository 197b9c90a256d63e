/* SPDX-License-Identifier: MIT */
/* The inside of the stand-in driver. The runtime is a layer over its public calls. */
#ifndef SELFTESTS_RIG_CUDA_DRIVER_H
#define SELFTESTS_RIG_CUDA_DRIVER_H

#include <cuda.h>

#include "selftests/rig/rig.h"

#define DRIVER_VERSION 13020
#define PCI_ADDRESS "0000:f0:00.0"

/* Returns from the calling function, unless @call succeeds. */
#define TRY(call)                            \
	do {                                 \
		CUresult result_ = (call);   \
		if (result_ != CUDA_SUCCESS) \
			return result_;      \
	} while (0)

/* device.c */

/* Fails as the real driver does before cuInit(), and on a thread without a context. */
CUresult context_check(void);
/* What every call of the runtime does first. */
void context_bind(void);
CUcontext primary_context(void);

/* memory.c */

enum region_kind {
	REGION_DEVICE,
	REGION_PINNED,
	REGION_REGISTERED,
	REGION_MAPPING,
};

struct region {
	uintptr_t start;
	size_t size;
	enum region_kind kind;
	CUmemorytype type;
	/* What a mapping shows. */
	struct physical *physical;
};

bool region_add(const struct region *region);
bool region_find(uintptr_t address, struct region *region);
/* Removes the region of this kind that begins at @start. */
bool region_take(uintptr_t start, enum region_kind kind, struct region *region);

/* Counts against the size of the device's memory. */
bool memory_charge(size_t size);
void memory_refund(size_t size);

/* entry.c: the stand-in for a driver call named without its version, or NULL. */
void *driver_entry(const char *name);

/* launch.c: kernels that are named by a function of the host's, as the runtime names them. */
CUfunction function_of_stub(const void *stub);

#endif
