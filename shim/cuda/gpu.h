/* SPDX-License-Identifier: MIT */
/*
 * Queues the shim's work on the job's streams. Any thread may do so, whatever its current context,
 * and whether or not a graph is being captured. Functions return 0 or the driver's error.
 */
#ifndef SHIM_CUDA_GPU_H
#define SHIM_CUDA_GPU_H

#include <stdbool.h>

#include "shim/cuda/driver.h"
#include "shim/cuda/fill.h"
#include "shim/cuda/shelf.h"
#include "shim/cuda/sink.h"

/* What the shim has in one context. None of it is ever freed, since a graph may refer to it. */
struct gpu {
	struct gpu *next;
	CUcontext context;
	CUfunction kernel;
	struct sink sink;
	struct shelf shelf;
};

/* Stops the run if the shim was built without its kernel. */
void gpu_require_kernel(void);

/* A default stream belongs to no context, so its GPU has to be found by the device's ordinal. */
static inline bool stream_is_default(CUstream stream)
{
	return (uintptr_t)stream <= (uintptr_t)CU_STREAM_PER_THREAD;
}

/* Also true of the default stream, if a capture forbids its use. */
bool stream_is_capturing(CUstream stream);

/* NULL after an error. */
struct gpu *gpu_of_stream(CUstream stream);
struct gpu *gpu_of_device(int ordinal);

/*
 * Brackets calls of the driver. It makes the context current, and lets this thread allocate and
 * load, which a capture in any thread would otherwise take for an error.
 */
int gpu_enter(const struct gpu *gpu, int *capture_mode);
void gpu_leave(int capture_mode);

/* Host memory that is never freed, since a graph may refer to it. Failure stops the run. */
char *gpu_pin(const struct gpu *gpu, size_t size);

/* Launches nothing if nothing would change. */
int gpu_fill(const struct gpu *gpu, CUstream stream, struct fill fill);

#endif
