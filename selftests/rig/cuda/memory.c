// SPDX-License-Identifier: MIT
/* Device memory is host memory, with a record of which is which. */
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "selftests/rig/cuda/stream.h"

static pthread_mutex_t regions_lock = PTHREAD_MUTEX_INITIALIZER;
static void *regions;
static _Atomic uint64_t used;

/* Regions that overlap are equal. */
static int compare(const void *left, const void *right)
{
	const struct region *a = left, *b = right;

	return (a->start >= b->start + b->size) - (b->start >= a->start + a->size);
}

bool region_add(const struct region *region)
{
	struct region *copy = zalloc(sizeof(*copy)), **node;
	bool added;

	*copy = *region;
	pthread_mutex_lock(&regions_lock);
	node = tsearch(copy, &regions, compare);
	added = node && *node == copy;
	pthread_mutex_unlock(&regions_lock);
	if (!added)
		free(copy);
	return added;
}

static struct region *lookup(uintptr_t address)
{
	struct region **node =
		tfind(&(struct region){ .start = address, .size = 1 }, &regions, compare);

	return node ? *node : NULL;
}

bool region_find(uintptr_t address, struct region *region)
{
	const struct region *found;

	pthread_mutex_lock(&regions_lock);
	found = lookup(address);
	if (found)
		*region = *found;
	pthread_mutex_unlock(&regions_lock);
	return found;
}

bool region_take(uintptr_t start, enum region_kind kind, struct region *region)
{
	struct region *found;
	bool taken;

	pthread_mutex_lock(&regions_lock);
	found = lookup(start);
	taken = found && found->start == start && found->kind == kind;
	if (taken) {
		*region = *found;
		tdelete(found, &regions, compare);
		free(found);
	}
	pthread_mutex_unlock(&regions_lock);
	return taken;
}

bool memory_charge(size_t size)
{
	uint64_t before = used;

	do {
		if (size > settings.memory - before)
			return false;
	} while (!atomic_compare_exchange_weak(&used, &before, before + size));
	return true;
}

void memory_refund(size_t size)
{
	used -= size;
}

CUresult cuMemGetInfo(size_t *available, size_t *total)
{
	TRY(context_check());
	if (available)
		*available = settings.memory - used;
	if (total)
		*total = settings.memory;
	return CUDA_SUCCESS;
}

static CUresult allocate(void **pointer, size_t size, enum region_kind kind)
{
	size_t charge = kind == REGION_DEVICE ? size : 0;
	void *memory;

	TRY(context_check());
	if (!size)
		return CUDA_ERROR_INVALID_VALUE;
	if (!memory_charge(charge))
		return CUDA_ERROR_OUT_OF_MEMORY;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (memory == MAP_FAILED) {
		memory_refund(charge);
		return CUDA_ERROR_OUT_OF_MEMORY;
	}
	/* NCCL clears 9 MiB for each connection, which is most of the cost of making one. */
	madvise(memory, size, MADV_HUGEPAGE);
	region_add(&(struct region){ .start = (uintptr_t)memory,
				     .size = size,
				     .kind = kind,
				     .type = charge ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST });
	*pointer = memory;
	return CUDA_SUCCESS;
}

static CUresult release(uintptr_t start, enum region_kind kind)
{
	struct region region;

	if (!region_take(start, kind, &region))
		return CUDA_ERROR_INVALID_VALUE;
	munmap((void *)start, region.size);
	if (kind == REGION_DEVICE)
		memory_refund(region.size);
	return CUDA_SUCCESS;
}

static CUresult allocate_device(CUdeviceptr *pointer, size_t size)
{
	void *memory;

	TRY(allocate(&memory, size, REGION_DEVICE));
	*pointer = (uintptr_t)memory;
	return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *pointer, size_t size)
{
	TRY(capture_check_unsafe());
	return allocate_device(pointer, size);
}

/* Like the real call it waits for all streams, and so can deadlock where that would. */
CUresult cuMemFree(CUdeviceptr pointer)
{
	if (!pointer)
		return context_check();
	TRY(cuCtxSynchronize());
	return release(pointer, REGION_DEVICE);
}

CUresult cuMemHostAlloc(void **pointer, size_t size, unsigned int flags)
{
	TRY(capture_check_unsafe());
	return allocate(pointer, size, REGION_PINNED);
}

CUresult cuMemAllocHost(void **pointer, size_t size)
{
	return cuMemHostAlloc(pointer, size, 0);
}

CUresult cuMemFreeHost(void *pointer)
{
	if (!pointer)
		return context_check();
	TRY(cuCtxSynchronize());
	return release((uintptr_t)pointer, REGION_PINNED);
}

static void refuse_memory_node(CUstream stream)
{
	CUstreamCaptureStatus status;

	cuStreamIsCapturing(stream, &status);
	if (status != CU_STREAM_CAPTURE_STATUS_NONE)
		die("a graph's memory nodes have no stand-in");
}

CUresult cuMemAllocAsync(CUdeviceptr *pointer, size_t size, CUstream stream)
{
	refuse_memory_node(stream);
	return allocate_device(pointer, size);
}

static void release_in_order(void *pointer)
{
	if (release(*(CUdeviceptr *)pointer, REGION_DEVICE))
		die("cuMemFreeAsync() of %#llx, which is not allocated", *(CUdeviceptr *)pointer);
}

CUresult cuMemFreeAsync(CUdeviceptr pointer, CUstream stream)
{
	refuse_memory_node(stream);
	return pointer ? stream_run(stream, release_in_order, &pointer, sizeof(pointer)) :
			 CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void *pointer, size_t size, unsigned int flags)
{
	struct region region = { (uintptr_t)pointer, size, REGION_REGISTERED, CU_MEMORYTYPE_HOST,
				 NULL };

	if (!size)
		return CUDA_ERROR_INVALID_VALUE;
	return region_add(&region) ? CUDA_SUCCESS : CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
}

CUresult cuMemHostUnregister(void *pointer)
{
	struct region region;

	if (!region_take((uintptr_t)pointer, REGION_REGISTERED, &region))
		return CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
	return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *device, void *host, unsigned int flags)
{
	return cuPointerGetAttribute(device, CU_POINTER_ATTRIBUTE_DEVICE_POINTER, (uintptr_t)host);
}

CUresult cuMemGetAddressRange(CUdeviceptr *start, size_t *size, CUdeviceptr pointer)
{
	struct region region;

	if (!region_find(pointer, &region))
		return CUDA_ERROR_NOT_FOUND;
	if (start)
		*start = region.start;
	if (size)
		*size = region.size;
	return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr pointer)
{
	struct region region;

	if (!region_find(pointer, &region))
		return CUDA_ERROR_INVALID_VALUE;
	switch (attribute) {
	case CU_POINTER_ATTRIBUTE_CONTEXT:
		*(CUcontext *)value = primary_context();
		break;
	case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
		*(unsigned int *)value = region.type;
		break;
	case CU_POINTER_ATTRIBUTE_DEVICE_POINTER:
		*(CUdeviceptr *)value = pointer;
		break;
	case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL:
	case CU_POINTER_ATTRIBUTE_IS_MANAGED:
	case CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE:
		*(int *)value = 0;
		break;
	default:
		die("pointer attribute %d has no stand-in", attribute);
	}
	return CUDA_SUCCESS;
}
