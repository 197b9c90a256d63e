/* SPDX-License-Identifier: MIT */
/* The real rank's peak memory, and the shim's share of it. */
#ifndef SHIM_MEMORY_H
#define SHIM_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* Stops the run if there is no memory. */
void *scratch_alloc(size_t size);
void scratch_free(void *memory, size_t size);

/* Counts memory that was had in another way, as on a GPU, and is kept for good. */
void scratch_count(size_t size);

/* Announces the figures, unless it has done so lately. */
void memory_report(int64_t now);

#endif
