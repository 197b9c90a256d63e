// SPDX-License-Identifier: MIT
#include "shim/cuda/gpu.h"

#include <pthread.h>

#include "shim/client.h"
#include "shim/memory.h"

#define MAX_DEVICES 64
#define BLOCK_THREADS 256
/* Several times what the largest GPU runs at once. Beyond that, each thread takes more chunks. */
#define MAX_BLOCKS 8192

/* The build puts the file on the assembler's path. It is empty if there was no nvcc. */
__asm__(".pushsection .rodata\n"
	"kernel_ptx: .incbin \"kernel.ptx\"\n"
	".byte 0\n"
	".popsection");
extern const char kernel_ptx[] __attribute__((visibility("hidden")));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct gpu *gpus;

void gpu_require_kernel(void)
{
	if (!kernel_ptx[0])
		unsupported(
			"the job uses NCCL, but trainemu was built without nvcc. Install the CUDA "
			"Toolkit, or run \"make nvcc\" to get it from PyPI; then run make again");
}

int gpu_enter(const struct gpu *gpu, int *capture_mode)
{
	int error = CUDA(cuCtxPushCurrent_v2, gpu->context);

	if (error)
		return error;
	*capture_mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	error = CUDA(cuThreadExchangeStreamCaptureMode, capture_mode);
	if (error)
		CUDA(cuCtxPopCurrent_v2, &(CUcontext){ NULL });
	return error;
}

void gpu_leave(int capture_mode)
{
	CUDA(cuThreadExchangeStreamCaptureMode, &capture_mode);
	CUDA(cuCtxPopCurrent_v2, &(CUcontext){ NULL });
}

char *gpu_pin(const struct gpu *gpu, size_t size)
{
	char *memory = NULL;
	int mode;

	if (gpu && !gpu_enter(gpu, &mode)) {
		CUDA(cuMemHostAlloc, &memory, size, CU_MEMHOSTALLOC_DEVICEMAP);
		gpu_leave(mode);
	}
	if (!memory)
		unsupported("cannot pin %zu bytes for a recorded or overridden result", size);
	return memory;
}

static int load_kernel(struct gpu *gpu)
{
	CUmodule module;
	int mode, error = gpu_enter(gpu, &mode);

	if (error)
		return error;
	error = CUDA(cuModuleLoadData, &module, kernel_ptx);
	if (!error)
		error = CUDA(cuModuleGetFunction, &gpu->kernel, module, FILL_KERNEL);
	gpu_leave(mode);
	return error;
}

static struct gpu *add_gpu(CUcontext context)
{
	struct gpu *gpu = scratch_alloc(sizeof(*gpu));

	*gpu = (struct gpu){ .next = gpus, .context = context };
	if (load_kernel(gpu)) {
		scratch_free(gpu, sizeof(*gpu));
		return NULL;
	}
	gpus = gpu;
	return gpu;
}

static struct gpu *gpu_of_context(CUcontext context)
{
	struct gpu *gpu;

	gpu_require_kernel();
	pthread_mutex_lock(&lock);
	for (gpu = gpus; gpu && gpu->context != context; gpu = gpu->next)
		continue;
	if (!gpu)
		gpu = add_gpu(context);
	pthread_mutex_unlock(&lock);
	return gpu;
}

bool stream_is_capturing(CUstream stream)
{
	int status;

	return CUDA_QUIETLY(cuStreamIsCapturing, stream, &status) || status;
}

struct gpu *gpu_of_stream(CUstream stream)
{
	CUcontext context;

	return CUDA(cuStreamGetCtx, stream, &context) ? NULL : gpu_of_context(context);
}

struct gpu *gpu_of_device(int ordinal)
{
	static _Atomic(CUcontext) primaries[MAX_DEVICES];
	CUcontext context;
	int device;

	if ((unsigned int)ordinal >= MAX_DEVICES)
		unsupported("the job uses GPU %d, and only %d are supported", ordinal, MAX_DEVICES);
	if (!primaries[ordinal]) {
		if (CUDA(cuDeviceGet, &device, ordinal) ||
		    CUDA(cuDevicePrimaryCtxRetain, &context, device))
			return NULL;
		primaries[ordinal] = context;
	}
	return gpu_of_context(primaries[ordinal]);
}

int gpu_fill(const struct gpu *gpu, CUstream stream, struct fill fill)
{
	uint64_t blocks = fill.size / CHUNK_BYTES / BLOCK_THREADS + 1;
	size_t size = sizeof(fill);
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &fill, CU_LAUNCH_PARAM_BUFFER_SIZE, &size,
			  NULL };
	int mode, error;

	if (!fill_is_needed(&fill))
		return 0;
	error = gpu_enter(gpu, &mode);
	if (error)
		return error;
	error = CUDA(cuLaunchKernel, gpu->kernel, blocks < MAX_BLOCKS ? blocks : MAX_BLOCKS, 1, 1,
		     BLOCK_THREADS, 1, 1, 0, stream, NULL, extra);
	gpu_leave(mode);
	return error;
}
