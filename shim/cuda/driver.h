/* SPDX-License-Identifier: MIT */
/* CUDA's driver API, as far as the shim needs it, so that it neither includes nor links to CUDA. */
#ifndef SHIM_CUDA_DRIVER_H
#define SHIM_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

typedef struct CUctx_st *CUcontext;
typedef struct CUevent_st *CUevent;
typedef struct CUfunc_st *CUfunction;
typedef struct CUmod_st *CUmodule;
typedef struct CUstream_st *CUstream;

#define CUDA_ERROR_NOT_FOUND 500

#define CU_EVENT_BLOCKING_SYNC 1
#define CU_EVENT_DISABLE_TIMING 2
#define CU_LAUNCH_PARAM_BUFFER_POINTER ((void *)1)
#define CU_LAUNCH_PARAM_BUFFER_SIZE ((void *)2)
#define CU_MEM_ACCESS_FLAGS_PROT_READWRITE 3
#define CU_MEM_ALLOCATION_TYPE_PINNED 1
#define CU_MEM_LOCATION_TYPE_DEVICE 1
#define CU_MEMHOSTALLOC_DEVICEMAP 2
#define CU_STREAM_CAPTURE_MODE_RELAXED 2
#define CU_STREAM_PER_THREAD ((CUstream)2) /* the last of the handles that stand for a default */

typedef struct {
	int type, id;
} CUmemLocation;

typedef struct {
	int type, requestedHandleTypes;
	CUmemLocation location;
	uint64_t unused[2];
} CUmemAllocationProp;

typedef struct {
	CUmemLocation location;
	int flags;
} CUmemAccessDesc;

/* Addresses on the device are pointers here, since NCCL takes them so. */
#define DRIVER_FUNCTIONS(X)                                                                        \
	X(cuCtxGetCurrent, CUcontext *context)                                                     \
	X(cuCtxGetDevice, int *device)                                                             \
	X(cuCtxPopCurrent_v2, CUcontext *context)                                                  \
	X(cuCtxPushCurrent_v2, CUcontext context)                                                  \
	X(cuDeviceGet, int *device, int ordinal)                                                   \
	X(cuDeviceGetPCIBusId, char *bus_id, int size, int device)                                 \
	X(cuDevicePrimaryCtxRetain, CUcontext *context, int device)                                \
	X(cuEventCreate, CUevent *event, unsigned int flags)                                       \
	X(cuEventElapsedTime, float *milliseconds, CUevent start, CUevent end)                     \
	X(cuEventRecord, CUevent event, CUstream stream)                                           \
	X(cuEventSynchronize, CUevent event)                                                       \
	X(cuGetErrorName, int error, const char **name)                                            \
	X(cuInit, unsigned int flags)                                                              \
	X(cuLaunchHostFunc, CUstream stream, void (*function)(void *data), void *data)             \
	X(cuLaunchKernel, CUfunction function, unsigned int grid_x, unsigned int grid_y,           \
	  unsigned int grid_z, unsigned int block_x, unsigned int block_y, unsigned int block_z,   \
	  unsigned int shared_bytes, CUstream stream, void **parameters, void **extra)             \
	X(cuMemAddressReserve, char **address, size_t size, size_t alignment, char *wanted,        \
	  uint64_t flags)                                                                          \
	X(cuMemAlloc_v2, char **address, size_t size)                                              \
	X(cuMemCreate, uint64_t *handle, size_t size, const CUmemAllocationProp *properties,       \
	  uint64_t flags)                                                                          \
	X(cuMemGetAllocationGranularity, size_t *bytes, const CUmemAllocationProp *properties,     \
	  int option)                                                                              \
	X(cuMemHostAlloc, char **address, size_t size, unsigned int flags)                         \
	X(cuMemMap, char *address, size_t size, size_t offset, uint64_t handle, uint64_t flags)    \
	X(cuMemSetAccess, char *address, size_t size, const CUmemAccessDesc *access, size_t count) \
	X(cuMemcpyDtoHAsync_v2, void *to, const void *from, size_t size, CUstream stream)          \
	X(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name)            \
	X(cuModuleLoadData, CUmodule *module, const void *image)                                   \
	X(cuStreamGetCtx, CUstream stream, CUcontext *context)                                     \
	X(cuStreamIsCapturing, CUstream stream, int *status)                                       \
	X(cuStreamWaitEvent, CUstream stream, CUevent event, unsigned int flags)                   \
	X(cuThreadExchangeStreamCaptureMode, int *mode)

struct driver {
#define DECLARE(name, ...) int (*(name))(__VA_ARGS__);
	DRIVER_FUNCTIONS(DECLARE)
#undef DECLARE
};

/* Stops the run if there is no driver. A function that it lacks is NULL. */
const struct driver *driver(void);

const char *driver_error_name(int error);
void driver_complain(const char *function, int error);

static inline int driver_check(const char *function, int error)
{
	if (error)
		driver_complain(function, error);
	return error;
}

/* Both return 0 or the driver's error, and the second also tells the user of it. */
#define CUDA_QUIETLY(name, ...) \
	(driver()->name ? driver()->name(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND)
#define CUDA(name, ...) driver_check(#name, CUDA_QUIETLY(name, __VA_ARGS__))

#endif
