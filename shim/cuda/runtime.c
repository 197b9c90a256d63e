// SPDX-License-Identifier: MIT
/* The calls of CUDA's runtime by which a job waits for another stream, such as NCCL's. */
#include <dlfcn.h>
#include <link.h>
#include <string.h>

#include "shim/client.h"
#include "shim/cuda/bracket.h"
#include "shim/interpose.h"

static int look_in_runtime(struct dl_phdr_info *object, size_t size, void *path)
{
	(void)size;
	*(const char **)path = object->dlpi_name;
	return strstr(object->dlpi_name, "libcudart") != NULL;
}

static void *runtime_address(struct original *original)
{
	const char *path;
	void *library;

	if (!original->address)
		original->address = dlsym(RTLD_NEXT, original->symbol);
	/* Python loads libraries with local scope, where RTLD_NEXT does not look. */
	if (!original->address && dl_iterate_phdr(look_in_runtime, &path) &&
	    (library = dlopen(path, RTLD_LAZY | RTLD_NOLOAD)))
		original->address = dlsym(library, original->symbol);
	if (!original->address)
		unsupported("the job calls %s, but its libcudart cannot be found",
			    original->symbol);
	return original->address;
}

#define WAIT(name, holds_compute, parameters, arguments)                    \
	int shim_##name parameters EXPORTED_AS(#name);                      \
	int shim_##name parameters                                          \
	{                                                                   \
		static struct original original = { #name, NULL };          \
		__typeof__(shim_##name) *next = runtime_address(&original); \
		BRACKET(holds_compute, false);                              \
                                                                            \
		return next arguments;                                      \
	}

WAIT(cudaStreamWaitEvent, is_compute_stream(stream),
     (CUstream stream, CUevent event, unsigned int flags), (stream, event, flags))
WAIT(cudaStreamSynchronize, is_training_thread() && !is_compute_stream(stream), (CUstream stream),
     (stream))
WAIT(cudaEventSynchronize, is_training_thread(), (CUevent event), (event))
WAIT(cudaDeviceSynchronize, is_training_thread(), (void), ())
