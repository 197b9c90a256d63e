/* SPDX-License-Identifier: MIT */
/* The runtime shares the driver's handles, and numbers its errors, flags and attributes alike. */
#ifndef SELFTESTS_RIG_CUDA_RUNTIME_H
#define SELFTESTS_RIG_CUDA_RUNTIME_H

#include <cuda_runtime_api.h>

#include "selftests/rig/cuda/driver.h"

/* Keeps an error for cudaGetLastError(). */
cudaError_t runtime_result(CUresult result);

/* Defines the runtime's call with this prototype as @call, made in the primary context. */
#define FORWARD(prototype, call)             \
	cudaError_t prototype                \
	{                                    \
		context_bind();              \
		return runtime_result(call); \
	}

#endif
