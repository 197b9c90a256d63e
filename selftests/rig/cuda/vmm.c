// SPDX-License-Identifier: MIT
/*
 * Virtual memory management. Physical allocations are ranges of one sparse file, since NCCL makes
 * more of them than a process has descriptors.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/rig/cuda/driver.h"

#define GRANULE (2UL << 20)
#define RESERVED (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE)

struct physical {
	/* Handles and mappings. */
	atomic_uint references;
	off_t offset;
	size_t size;
	CUmemAllocationProp properties;
};

static int file;
static _Atomic off_t file_end;

static void open_file(void)
{
	file = memfd_create("rig", MFD_CLOEXEC);
	if (file < 0 || ftruncate(file, 1LL << 60))
		die("cannot make a file for device memory: %m");
}

static bool on_device(const CUmemAllocationProp *properties)
{
	return properties->location.type == CU_MEM_LOCATION_TYPE_DEVICE;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *properties,
				       CUmemAllocationGranularity_flags option)
{
	*granularity = GRANULE;
	return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
		     const CUmemAllocationProp *properties, unsigned long long flags)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct physical *physical;

	if (!settings.vmm)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!size || size % GRANULE)
		return CUDA_ERROR_INVALID_VALUE;
	if (on_device(properties) && !memory_charge(size))
		return CUDA_ERROR_OUT_OF_MEMORY;
	pthread_once(&once, open_file);
	physical = zalloc(sizeof(*physical));
	*physical = (struct physical){ 1, atomic_fetch_add(&file_end, size), size, *properties };
	*handle = (uintptr_t)physical;
	return CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
	struct physical *physical = (struct physical *)handle;

	if (--physical->references)
		return CUDA_SUCCESS;
	fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, physical->offset,
		  physical->size);
	if (on_device(&physical->properties))
		memory_refund(physical->size);
	free(physical);
	return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *pointer, size_t size, size_t alignment, CUdeviceptr hint,
			     unsigned long long flags)
{
	size_t before;
	char *start;

	if (!settings.vmm)
		return CUDA_ERROR_NOT_SUPPORTED;
	if (!size || size % GRANULE)
		return CUDA_ERROR_INVALID_VALUE;
	alignment = MAX(alignment, GRANULE);
	start = mmap(NULL, size + alignment, PROT_NONE, RESERVED, -1, 0);
	if (start == MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	before = -(uintptr_t)start % alignment;
	if (before)
		munmap(start, before);
	munmap(start + before + size, alignment - before);
	*pointer = (uintptr_t)start + before;
	return CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr pointer, size_t size)
{
	return munmap((void *)pointer, size) ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
}

/* A mapping faults until cuMemSetAccess() opens it. */
CUresult cuMemMap(CUdeviceptr pointer, size_t size, size_t offset,
		  CUmemGenericAllocationHandle handle, unsigned long long flags)
{
	struct physical *physical = (struct physical *)handle;
	struct region region = {
		.start = pointer,
		.size = size,
		.kind = REGION_MAPPING,
		.type = on_device(&physical->properties) ? CU_MEMORYTYPE_DEVICE :
							   CU_MEMORYTYPE_HOST,
		.physical = physical,
	};

	if (offset || !size || size > physical->size || (pointer | size) % GRANULE ||
	    !region_add(&region))
		return CUDA_ERROR_INVALID_VALUE;
	if (mmap((void *)pointer, size, PROT_NONE, MAP_SHARED | MAP_FIXED, file,
		 physical->offset) == MAP_FAILED) {
		region_take(pointer, REGION_MAPPING, &region);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	physical->references++;
	return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr pointer, size_t size)
{
	struct region region;

	for (CUdeviceptr at = pointer; at < pointer + size; at += region.size) {
		if (!region_take(at, REGION_MAPPING, &region))
			return CUDA_ERROR_INVALID_VALUE;
		if (mmap((void *)at, region.size, PROT_NONE, RESERVED | MAP_FIXED, -1, 0) ==
		    MAP_FAILED)
			die("cannot unmap device memory: %m");
		cuMemRelease((uintptr_t)region.physical);
	}
	return CUDA_SUCCESS;
}

CUresult cuMemSetAccess(CUdeviceptr pointer, size_t size, const CUmemAccessDesc *access,
			size_t count)
{
	int protection = PROT_NONE;
	struct region region;

	for (CUdeviceptr at = pointer; at < pointer + size; at = region.start + region.size)
		if (!region_find(at, &region) || !region.physical)
			return CUDA_ERROR_INVALID_VALUE;
	for (size_t i = 0; i < count; i++) {
		if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE)
			protection |= PROT_READ | PROT_WRITE;
		else if (access[i].flags == CU_MEM_ACCESS_FLAGS_PROT_READ)
			protection |= PROT_READ;
	}
	return mprotect((void *)pointer, size, protection) ? CUDA_ERROR_INVALID_VALUE :
							     CUDA_SUCCESS;
}

CUresult cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *pointer)
{
	struct region region;

	if (!region_find((uintptr_t)pointer, &region) || !region.physical)
		return CUDA_ERROR_INVALID_VALUE;
	region.physical->references++;
	*handle = (uintptr_t)region.physical;
	return CUDA_SUCCESS;
}

CUresult cuMemGetAllocationPropertiesFromHandle(CUmemAllocationProp *properties,
						CUmemGenericAllocationHandle handle)
{
	*properties = ((const struct physical *)handle)->properties;
	return CUDA_SUCCESS;
}
