// SPDX-License-Identifier: MIT
/* Copies and fills, which are as late as CUDA allows them to be. */
#include <stdlib.h>
#include <string.h>

#include "selftests/rig/cuda/stream.h"

struct copy {
	void *to, *from;
	size_t size;
};

struct fill {
	void *to;
	size_t size;
	unsigned char value;
};

static void run_copy(void *argument)
{
	const struct copy *copy = argument;

	memmove(copy->to, copy->from, copy->size);
}

static void run_staged_copy(void *argument)
{
	const struct copy *copy = argument;

	run_copy(argument);
	free(copy->from);
}

static bool is_pageable(const void *pointer)
{
	struct region region;

	return !region_find((uintptr_t)pointer, &region);
}

/* The caller may reuse a pageable source as soon as the call returns. */
static CUresult copy_from_pageable(struct copy copy, CUstream stream)
{
	CUresult result;

	if (stream_is_idle(stream)) {
		run_copy(&copy);
		return CUDA_SUCCESS;
	}
	copy.from = memcpy(zalloc(copy.size), copy.from, copy.size);
	result = stream_run(stream, run_staged_copy, &copy, sizeof(copy));
	if (result)
		free(copy.from);
	return result;
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
	struct copy copy = { (void *)to, (void *)from, size };
	CUstreamCaptureStatus captured;

	TRY(context_check());
	if (!size)
		return CUDA_SUCCESS;
	TRY(cuStreamIsCapturing(stream, &captured));
	if (!captured && !is_pageable(copy.to) && is_pageable(copy.from))
		return copy_from_pageable(copy, stream);
	TRY(stream_run(stream, run_copy, &copy, sizeof(copy)));
	return !captured && is_pageable(copy.to) ? cuStreamSynchronize(stream) : CUDA_SUCCESS;
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void *from, size_t size, CUstream stream)
{
	return cuMemcpyAsync(to, (uintptr_t)from, size, stream);
}

CUresult cuMemcpyDtoHAsync(void *to, CUdeviceptr from, size_t size, CUstream stream)
{
	return cuMemcpyAsync((uintptr_t)to, from, size, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream)
{
	return cuMemcpyAsync(to, from, size, stream);
}

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t size)
{
	TRY(cuMemcpyAsync(to, from, size, CU_STREAM_LEGACY));
	return cuStreamSynchronize(CU_STREAM_LEGACY);
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void *from, size_t size)
{
	return cuMemcpy(to, (uintptr_t)from, size);
}

CUresult cuMemcpyDtoH(void *to, CUdeviceptr from, size_t size)
{
	return cuMemcpy((uintptr_t)to, from, size);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t size)
{
	return cuMemcpy(to, from, size);
}

static void run_fill(void *argument)
{
	const struct fill *fill = argument;

	memset(fill->to, fill->value, fill->size);
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t size, CUstream stream)
{
	struct fill fill = { (void *)to, size, value };

	return stream_run(stream, run_fill, &fill, sizeof(fill));
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t size)
{
	TRY(cuMemsetD8Async(to, value, size, CU_STREAM_LEGACY));
	return cuStreamSynchronize(CU_STREAM_LEGACY);
}
