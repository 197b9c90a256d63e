// SPDX-License-Identifier: MIT
/* One GPU that looks like an H100 without NVLink, and its primary context. */
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "selftests/rig/cuda/driver.h"
#include "selftests/rig/redirect.h"

#define CONTEXT_DEPTH 16

static struct CUctx_st {
	atomic_bool active;
} primary;
static atomic_bool initialised;

/* contexts[depth] is current. */
static _Thread_local CUcontext contexts[CONTEXT_DEPTH];
static _Thread_local unsigned int depth;

/* The rest are 0: no GPUDirect, multicast, fabric or dma-buf. */
static const int attributes[] = {
	[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = 1024,
	[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X] = 1024,
	[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y] = 1024,
	[CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z] = 64,
	[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
	[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = 65535,
	[CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = 65535,
	[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK] = 48 << 10,
	[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = 227 << 10,
	[CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR] = 228 << 10,
	[CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR] = 2048,
	[CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = 132,
	[CU_DEVICE_ATTRIBUTE_WARP_SIZE] = 32,
	[CU_DEVICE_ATTRIBUTE_PCI_BUS_ID] = 0xf0,
	[CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = 9,
	[CU_DEVICE_ATTRIBUTE_CONCURRENT_KERNELS] = 1,
	[CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY] = 1,
	[CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING] = 1,
	[CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED] = 1,
};

CUresult cuInit(unsigned int flags)
{
	redirect_libraries();
	initialised = true;
	return CUDA_SUCCESS;
}

CUresult cuDriverGetVersion(int *version)
{
	*version = DRIVER_VERSION;
	return CUDA_SUCCESS;
}

static CUresult device_check(CUdevice device)
{
	if (!initialised)
		return CUDA_ERROR_NOT_INITIALIZED;
	return device ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
	*count = 1;
	return device_check(0);
}

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
	*device = ordinal;
	return device_check(ordinal);
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device)
{
	snprintf(name, size, "trainemu rig");
	return device_check(device);
}

/* Each process stands for another host. */
CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device)
{
	memset(uuid, 0, sizeof(*uuid));
	snprintf(uuid->bytes, sizeof(uuid->bytes), "rig%d", getpid());
	return device_check(device);
}

CUresult cuDeviceGetPCIBusId(char *address, int size, CUdevice device)
{
	snprintf(address, size, PCI_ADDRESS);
	return device_check(device);
}

CUresult cuDeviceGetByPCIBusId(CUdevice *device, const char *address)
{
	return cuDeviceGet(device, strcasecmp(address, PCI_ADDRESS) ? -1 : 0);
}

CUresult cuDeviceTotalMem(size_t *size, CUdevice device)
{
	*size = settings.memory;
	return device_check(device);
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device)
{
	if (attribute == CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED)
		*value = settings.vmm;
	else
		*value = attribute < ARRAY_SIZE(attributes) ? attributes[attribute] : 0;
	return device_check(device);
}

CUcontext primary_context(void)
{
	return &primary;
}

CUresult context_check(void)
{
	TRY(device_check(0));
	return contexts[depth] ? CUDA_SUCCESS : CUDA_ERROR_INVALID_CONTEXT;
}

void context_bind(void)
{
	if (contexts[depth])
		return;
	cuInit(0);
	cuDevicePrimaryCtxRetain(&contexts[depth], 0);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *context, CUdevice device)
{
	TRY(device_check(device));
	primary.active = true;
	*context = &primary;
	return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device)
{
	return device_check(device);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned int *flags, int *active)
{
	*flags = 0;
	*active = primary.active;
	return device_check(device);
}

CUresult cuCtxGetCurrent(CUcontext *context)
{
	*context = contexts[depth];
	return device_check(0);
}

CUresult cuCtxSetCurrent(CUcontext context)
{
	TRY(device_check(0));
	if (context && context != &primary)
		return CUDA_ERROR_INVALID_CONTEXT;
	contexts[depth] = context;
	if (!context && depth)
		depth--;
	return CUDA_SUCCESS;
}

CUresult cuCtxPushCurrent(CUcontext context)
{
	if (context != &primary)
		return CUDA_ERROR_INVALID_CONTEXT;
	if (depth == CONTEXT_DEPTH - 1)
		die("%u contexts were pushed and none popped", depth);
	contexts[++depth] = context;
	return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *context)
{
	TRY(context_check());
	if (context)
		*context = contexts[depth];
	return cuCtxSetCurrent(NULL);
}

CUresult cuCtxGetDevice(CUdevice *device)
{
	*device = 0;
	return context_check();
}
