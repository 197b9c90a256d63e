// SPDX-License-Identifier: MIT
#include "shim/cuda/sink.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/cuda/gpu.h"
#include "shim/memory.h"

/* Of addresses, which cost nothing until they are mapped. No operation may be larger. */
#define RANGE_BYTES ((size_t)1 << 40)
#define MIN_PAGE_BYTES ((size_t)2 << 20)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static size_t round_up(size_t size, size_t unit)
{
	return (size + unit - 1) / unit * unit;
}

static int reserve(struct sink *sink)
{
	CUmemAllocationProp properties = { .type = CU_MEM_ALLOCATION_TYPE_PINNED };
	size_t granularity;
	int error = CUDA(cuCtxGetDevice, &sink->device);

	if (error)
		return error;
	properties.location = (CUmemLocation){ CU_MEM_LOCATION_TYPE_DEVICE, sink->device };
	error = CUDA_QUIETLY(cuMemGetAllocationGranularity, &granularity, &properties, 0);
	if (error)
		return error;
	sink->page_size = round_up(MIN_PAGE_BYTES, granularity);
	error = CUDA_QUIETLY(cuMemAddressReserve, &sink->start, RANGE_BYTES, 0, NULL, 0);
	if (!error)
		error = CUDA_QUIETLY(cuMemCreate, &sink->page, sink->page_size, &properties, 0);
	if (!error)
		scratch_count(sink->page_size);
	return error;
}

static int grow_on_device(struct sink *sink, size_t size)
{
	CUmemAccessDesc access = { .flags = CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	int error = sink->start ? 0 : reserve(sink);
	size_t end;

	for (end = sink->size; !error && end < size; end += sink->page_size)
		error = CUDA_QUIETLY(cuMemMap, sink->start + end, sink->page_size, 0, sink->page,
				     0);
	if (error)
		return error;
	access.location = (CUmemLocation){ CU_MEM_LOCATION_TYPE_DEVICE, sink->device };
	error = CUDA_QUIETLY(cuMemSetAccess, sink->start + sink->size, end - sink->size, &access,
			     1);
	if (!error)
		sink->size = end;
	return error;
}

/* What it had before stays allocated, and doubling bounds that. */
static int grow_on_host(struct sink *sink, size_t size)
{
	int error;

	size = round_up(size > 2 * sink->size ? size : 2 * sink->size, MIN_PAGE_BYTES);
	error = CUDA_QUIETLY(cuMemHostAlloc, &sink->start, size, CU_MEMHOSTALLOC_DEVICEMAP);
	if (error)
		return error;
	sink->size = size;
	scratch_count(size);
	return 0;
}

static int grow(struct gpu *gpu, size_t size)
{
	struct sink *sink = &gpu->sink;
	int mode, error = gpu_enter(gpu, &mode);

	if (error)
		return error;
	if (!sink->on_host)
		error = grow_on_device(sink, size);
	if (error) {
		dprintf(STDERR_FILENO,
			"trainemu: the GPU cannot map scratch memory (%s), so NCCL's output goes to "
			"the host's, which may slow fast links\n",
			driver_error_name(error));
		*sink = (struct sink){ .on_host = true };
	}
	if (sink->on_host)
		error = grow_on_host(sink, size);
	gpu_leave(mode);
	return error;
}

void *sink_of(struct gpu *gpu, size_t size)
{
	void *start;
	int error;

	if (size > RANGE_BYTES)
		unsupported("an operation on %zu bytes is too large to be played", size);
	pthread_mutex_lock(&lock);
	error = size > gpu->sink.size ? grow(gpu, size) : 0;
	start = gpu->sink.start;
	pthread_mutex_unlock(&lock);
	if (error)
		unsupported("the shim cannot get %zu bytes of scratch memory from CUDA: %s", size,
			    driver_error_name(error));
	return start;
}
