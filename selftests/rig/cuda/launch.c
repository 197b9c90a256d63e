// SPDX-License-Identifier: MIT
/*
 * No device code runs here. NCCL's kernels are played, a module's kernel NAME is replaced by the
 * program's NAME_on_cpu(), and any other kernel does nothing.
 */
#include <dlfcn.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/rig/cuda/stream.h"
#include "selftests/rig/nccl/kernel.h"
#include "selftests/rig/redirect.h"

#define MAX_THREADS 1024

struct CUfunc_st {
	/* The runtime's stub, or the twin. */
	const void *key;
	/* NULL unless it is libnccl's. */
	const char *name;
	/* Takes the parameters as one block. */
	void (*run)(void *parameters);
};

static int compare(const void *left, const void *right)
{
	const struct CUfunc_st *a = left, *b = right;

	return (a->key > b->key) - (a->key < b->key);
}

static CUfunction intern(const void *key, void (*twin)(void *))
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static void *functions;
	CUfunction function, *node;

	pthread_mutex_lock(&lock);
	node = tfind(&(struct CUfunc_st){ .key = key }, &functions, compare);
	if (node) {
		function = *node;
	} else {
		function = zalloc(sizeof(*function));
		*function = (struct CUfunc_st){ key, twin ? NULL : nccl_function_name(key), twin };
		if (function->name && strstr(function->name, "ncclDevKernel_")) {
			kernels_load();
			function->run = kernel_run;
		}
		tsearch(function, &functions, compare);
	}
	pthread_mutex_unlock(&lock);
	return function;
}

CUfunction function_of_stub(const void *stub)
{
	return intern(stub, NULL);
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
	TRY(context_check());
	*module = (CUmodule)image;
	return image ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned int count,
			    CUjit_option *options, void **values)
{
	return cuModuleLoadData(module, image);
}

CUresult cuModuleUnload(CUmodule module)
{
	return context_check();
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
	char twin_name[256];
	void *twin;

	snprintf(twin_name, sizeof(twin_name), "%s_on_cpu", name);
	twin = dlsym(RTLD_DEFAULT, twin_name);
	if (!twin)
		return CUDA_ERROR_NOT_FOUND;
	*function = intern(twin, twin);
	return CUDA_SUCCESS;
}

CUresult cuLibraryLoadData(CUlibrary *library, const void *image, CUjit_option *jit_options,
			   void **jit_values, unsigned int jit_count, CUlibraryOption *options,
			   void **values, unsigned int count)
{
	*library = (CUlibrary)image;
	return image ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuLibraryUnload(CUlibrary library)
{
	return CUDA_SUCCESS;
}

CUresult cuLibraryGetModule(CUmodule *module, CUlibrary library)
{
	return cuModuleLoadData(module, library);
}

CUresult cuLibraryGetKernel(CUkernel *kernel, CUlibrary library, const char *name)
{
	return cuModuleGetFunction((CUfunction *)kernel, (CUmodule)library, name);
}

CUresult cuKernelGetFunction(CUfunction *function, CUkernel kernel)
{
	*function = (CUfunction)kernel;
	return context_check();
}

static CUresult launch_with_block(CUfunction function, CUstream stream, void **extra)
{
	const void *parameters = NULL;
	const size_t *size = NULL;

	for (; extra && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
		if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
			parameters = extra[1];
		else if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE)
			size = extra[1];
	}
	if (!parameters || !size)
		die("a kernel's parameters must come in \"extra\", which gives their size");
	return stream_run(stream, function->run, parameters, *size);
}

static CUresult launch_other(CUfunction function, CUstream stream, void **parameters)
{
	struct lone_reduction reduction;

	if (!function->name)
		return context_check();
	if (!parameters || !lone_reduction_read(&reduction, function->name, parameters))
		die("cannot play the kernel %s", function->name);
	return stream_run(stream, lone_reduction_run, &reduction, sizeof(reduction));
}

CUresult cuLaunchKernel(CUfunction function, unsigned int grid_x, unsigned int grid_y,
			unsigned int grid_z, unsigned int block_x, unsigned int block_y,
			unsigned int block_z, unsigned int shared, CUstream stream,
			void **parameters, void **extra)
{
	uint64_t threads = (uint64_t)block_x * block_y * block_z;

	if (!function)
		return CUDA_ERROR_INVALID_HANDLE;
	if (!grid_x || !grid_y || !grid_z || !threads || threads > MAX_THREADS ||
	    (parameters && extra))
		return CUDA_ERROR_INVALID_VALUE;
	if (!function->run)
		return launch_other(function, stream, parameters);
	return launch_with_block(function, stream, extra);
}

CUresult cuLaunchKernelEx(const CUlaunchConfig *config, CUfunction function, void **parameters,
			  void **extra)
{
	for (unsigned int i = 0; i < config->numAttrs; i++)
		if (config->attrs[i].id == CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT)
			TRY(cuEventRecord(config->attrs[i].value.launchCompletionEvent.event,
					  config->hStream));
	return cuLaunchKernel(function, config->gridDimX, config->gridDimY, config->gridDimZ,
			      config->blockDimX, config->blockDimY, config->blockDimZ,
			      config->sharedMemBytes, config->hStream, parameters, extra);
}
