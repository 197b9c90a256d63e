// SPDX-License-Identifier: MIT
/* The runtime's calls that are more than a call of the driver's. */
#include "selftests/rig/cuda/runtime.h"

#include <string.h>

#include "selftests/rig/cuda/stream.h"
#include "selftests/rig/redirect.h"

static _Thread_local cudaError_t last_error;

cudaError_t runtime_result(CUresult result)
{
	if (result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY)
		last_error = (cudaError_t)result;
	return (cudaError_t)result;
}

cudaError_t cudaPeekAtLastError(void)
{
	return last_error;
}

cudaError_t cudaGetLastError(void)
{
	cudaError_t error = last_error;

	last_error = cudaSuccess;
	return error;
}

const char *cudaGetErrorName(cudaError_t error)
{
	const char *name;

	return cuGetErrorName((CUresult)error, &name) ? "unrecognized error code" : name;
}

const char *cudaGetErrorString(cudaError_t error)
{
	const char *text;

	return cuGetErrorString((CUresult)error, &text) ? "unrecognized error code" : text;
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
	*version = CUDART_VERSION;
	return cudaSuccess;
}

/* A program that loads libnccl late makes one of these three calls before it uses it. */
cudaError_t cudaGetDeviceCount(int *count)
{
	cuInit(0);
	return runtime_result(cuDeviceGetCount(count));
}

cudaError_t cudaGetDevice(int *device)
{
	cuInit(0);
	return runtime_result(cuDeviceGet(device, 0));
}

cudaError_t cudaSetDevice(int ordinal)
{
	CUdevice device;

	cuInit(0);
	context_bind();
	return runtime_result(cuDeviceGet(&device, ordinal));
}

static int attribute(CUdevice_attribute which)
{
	int value;

	cuDeviceGetAttribute(&value, which, 0);
	return value;
}

static CUresult get_properties(struct cudaDeviceProp *device, int ordinal)
{
	*device = (struct cudaDeviceProp){
		.major = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR),
		.minor = attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
		.multiProcessorCount = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
		.warpSize = attribute(CU_DEVICE_ATTRIBUTE_WARP_SIZE),
		.maxThreadsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK),
		.maxThreadsPerMultiProcessor =
			attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR),
		.sharedMemPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
		.sharedMemPerBlockOptin =
			attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
		.sharedMemPerMultiprocessor =
			attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_MULTIPROCESSOR),
		.pciBusID = attribute(CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
		.unifiedAddressing = attribute(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING),
		.canMapHostMemory = attribute(CU_DEVICE_ATTRIBUTE_CAN_MAP_HOST_MEMORY),
	};
	for (int axis = 0; axis < 3; axis++) {
		device->maxThreadsDim[axis] = attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X + axis);
		device->maxGridSize[axis] = attribute(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X + axis);
	}
	TRY(cuDeviceGetName(device->name, sizeof(device->name), ordinal));
	TRY(cuDeviceGetUuid(&device->uuid, ordinal));
	return cuDeviceTotalMem(&device->totalGlobalMem, ordinal);
}

FORWARD(cudaGetDeviceProperties(struct cudaDeviceProp *device, int ordinal),
	get_properties(device, ordinal))

cudaError_t cudaDeviceSetLimit(enum cudaLimit limit, size_t value)
{
	return cudaSuccess;
}

cudaError_t cudaSetDeviceFlags(unsigned int flags)
{
	return cudaSuccess;
}

cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t stream)
{
	return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int *possible, int device, int peer)
{
	*possible = 0;
	return runtime_result(device || peer ? CUDA_ERROR_INVALID_DEVICE : CUDA_SUCCESS);
}

/* NCCL and PyTorch insist on finding calls that they never make. */
cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function,
					     unsigned int version, unsigned long long flags,
					     enum cudaDriverEntryPointQueryResult *status)
{
	cuInit(0);
	*function = version > DRIVER_VERSION ? NULL : driver_entry(name) ?: trap(name);
	if (status)
		*status = *function ? cudaDriverEntryPointSuccess :
				      cudaDriverEntryPointSymbolNotFound;
	return cudaSuccess;
}

cudaError_t cudaPointerGetAttributes(struct cudaPointerAttributes *attributes, const void *pointer)
{
	struct region region = { 0 };
	bool known = region_find((uintptr_t)pointer, &region);

	attributes->type = (enum cudaMemoryType)region.type;
	attributes->device = known ? 0 : cudaInvalidDeviceId;
	attributes->devicePointer = known ? (void *)pointer : NULL;
	attributes->hostPointer = region.type == CU_MEMORYTYPE_DEVICE ? NULL : (void *)pointer;
	return cudaSuccess;
}

/* A pool keeps nothing back, so one serves for all. */
cudaError_t cudaDeviceGetDefaultMemPool(cudaMemPool_t *pool, int device)
{
	*pool = (cudaMemPool_t)primary_context();
	return cudaSuccess;
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t *pool, const struct cudaMemPoolProps *properties)
{
	return cudaDeviceGetDefaultMemPool(pool, 0);
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t pool, enum cudaMemPoolAttr which, void *value)
{
	return cudaSuccess;
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t pool)
{
	return cudaSuccess;
}

/* Unlike the driver, the runtime allocates nothing without complaint. */
static CUresult allocate_nothing(void **pointer)
{
	*pointer = NULL;
	return CUDA_SUCCESS;
}

FORWARD(cudaMalloc(void **pointer, size_t size),
	size ? cuMemAlloc((CUdeviceptr *)pointer, size) : allocate_nothing(pointer))
FORWARD(cudaMallocAsync(void **pointer, size_t size, cudaStream_t stream),
	size ? cuMemAllocAsync((CUdeviceptr *)pointer, size, stream) : allocate_nothing(pointer))
FORWARD(cudaHostAlloc(void **pointer, size_t size, unsigned int flags),
	size ? cuMemHostAlloc(pointer, size, flags) : allocate_nothing(pointer))

cudaError_t cudaMallocFromPoolAsync(void **pointer, size_t size, cudaMemPool_t pool,
				    cudaStream_t stream)
{
	return cudaMallocAsync(pointer, size, stream);
}

cudaError_t cudaMallocHost(void **pointer, size_t size)
{
	return cudaHostAlloc(pointer, size, 0);
}

/* The host can reach all of the rig's memory. */
cudaError_t cudaMallocManaged(void **pointer, size_t size, unsigned int flags)
{
	return cudaMalloc(pointer, size);
}

struct callback {
	cudaStreamCallback_t function;
	cudaStream_t stream;
	void *data;
};

static void call_back(void *argument)
{
	const struct callback *callback = argument;

	callback->function(callback->stream, cudaSuccess, callback->data);
}

FORWARD(cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t function, void *data,
			      unsigned int flags),
	stream_run(stream, call_back, &(struct callback){ function, stream, data },
		   sizeof(struct callback)))

/* Only members that CUDA 12 has in the same place. */
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub)
{
	/* This loads a kernel, so that NCCL's init bears the cost and not its first operation. */
	function_of_stub(stub);
	memset(attributes, 0, offsetof(struct cudaFuncAttributes, clusterDimMustBeSet));
	attributes->maxThreadsPerBlock = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
	attributes->ptxVersion = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
	attributes->binaryVersion = attributes->ptxVersion;
	return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *stub, enum cudaFuncAttribute which, int value)
{
	return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
								   int threads, size_t shared,
								   unsigned int flags)
{
	*blocks = attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR) / MAX(threads, 64);
	return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
							  int threads, size_t shared)
{
	return cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, stub, threads, shared,
								      0);
}

cudaError_t cudaGetFuncBySymbol(cudaFunction_t *function, const void *stub)
{
	*function = function_of_stub(stub);
	return cudaSuccess;
}

FORWARD(cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **parameters, size_t shared,
			 cudaStream_t stream),
	cuLaunchKernel(function_of_stub(stub), grid.x, grid.y, grid.z, block.x, block.y, block.z,
		       shared, stream, parameters, NULL))

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
				void **parameters)
{
	return cudaLaunchKernel(stub, config->gridDim, config->blockDim, parameters,
				config->dynamicSmemBytes, config->stream);
}

/* What nvcc makes of <<<...>>>, as the toolkit's crt/device_functions.h declares it. */
cudaError_t __cudaGetKernel(const void **kernel, const void *stub);
cudaError_t __cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **parameters,
			       size_t shared, cudaStream_t stream)
	__attribute__((alias("cudaLaunchKernel")));

cudaError_t __cudaGetKernel(const void **kernel, const void *stub)
{
	*kernel = stub;
	return cudaSuccess;
}
