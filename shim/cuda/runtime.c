// SPDX-License-Identifier: MIT
/* The calls of CUDA's runtime by which a job waits for another stream, such as NCCL's. */
#include <dlfcn.h>

#include "shim/client.h"
#include "shim/cuda/bracket.h"
#include "shim/interpose.h"

static void *runtime_address(struct original *original, const void *caller)
{
	Dl_info info;
	void *library;

	if (!original->address)
		original->address = dlsym(RTLD_NEXT, original->symbol);
	/* Python loads libraries with local scope, where RTLD_NEXT does not look. */
	if (!original->address && dladdr(caller, &info) &&
	    (library = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)))
		original->address = dlsym(library, original->symbol);
	if (!original->address)
		unsupported("the job calls %s, but its libcudart cannot be found",
			    original->symbol);
	return original->address;
}

#define WAIT(name, holds_compute, parameters, arguments)                         \
	int shim_##name parameters EXPORTED_AS(#name);                           \
	int shim_##name parameters                                               \
	{                                                                        \
		static struct original original = { #name, NULL };               \
		__typeof__(shim_##name) *next =                                  \
			runtime_address(&original, __builtin_return_address(0)); \
		BRACKET(holds_compute);                                          \
                                                                                 \
		return next arguments;                                           \
	}

WAIT(cudaStreamWaitEvent, is_compute_stream(stream),
     (CUstream stream, CUevent event, unsigned int flags), (stream, event, flags))
WAIT(cudaStreamSynchronize, !is_compute_stream(stream), (CUstream stream), (stream))
WAIT(cudaEventSynchronize, true, (CUevent event), (event))
WAIT(cudaDeviceSynchronize, true, (void), ())
