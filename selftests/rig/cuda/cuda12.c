// SPDX-License-Identifier: MIT
#include "selftests/rig/cuda/cuda12.h"

#include <string.h>

#include "selftests/rig/cuda/runtime.h"

/* It agrees with CUDA 13's as far as the compute capability. */
struct properties {
	char common[offsetof(struct cudaDeviceProp, textureAlignment)];
	size_t alignments[2];
	int overlaps, multiprocessors;
	char rest[640];
};

_Static_assert(sizeof(struct properties) == 1032, "the size of CUDA 12's cudaDeviceProp");

static cudaError_t get_properties(struct properties *properties, int device)
{
	struct cudaDeviceProp newer;
	cudaError_t error = cudaGetDeviceProperties(&newer, device);

	*properties = (struct properties){ .multiprocessors = newer.multiProcessorCount };
	memcpy(properties->common, &newer, sizeof(properties->common));
	return error;
}

static cudaError_t get_entry(const char *name, void **function, unsigned long long flags,
			     enum cudaDriverEntryPointQueryResult *status)
{
	return cudaGetDriverEntryPointByVersion(name, function, DRIVER_VERSION, flags, status);
}

static cudaError_t get_capture(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
			       unsigned long long *id, cudaGraph_t *graph,
			       const cudaGraphNode_t **dependencies, size_t *count)
{
	return cudaStreamGetCaptureInfo(stream, status, id, graph, dependencies, NULL, count);
}

static cudaError_t update_dependencies(cudaStream_t stream, cudaGraphNode_t *dependencies,
				       size_t count, unsigned int flags)
{
	return cudaStreamUpdateCaptureDependencies(stream, dependencies, NULL, count, flags);
}

static cudaError_t add_dependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
				    const cudaGraphNode_t *to, size_t count)
{
	return cudaGraphAddDependencies(graph, from, to, NULL, count);
}

void *cuda12_stand_in(const char *name)
{
	static const struct {
		const char *name;
		void *function;
	} calls[] = {
		{ CUDA12_SIGN, get_properties },
		{ "cudaGetDriverEntryPoint", get_entry },
		{ "cudaStreamGetCaptureInfo_v2", get_capture },
		{ "cudaStreamGetCaptureInfo_v3", cudaStreamGetCaptureInfo },
		{ "cudaStreamUpdateCaptureDependencies", update_dependencies },
		{ "cudaStreamUpdateCaptureDependencies_v2", cudaStreamUpdateCaptureDependencies },
		{ "cudaGraphAddDependencies", add_dependencies },
		{ "cudaGraphAddDependencies_v2", cudaGraphAddDependencies },
	};

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (!strcmp(name, calls[i].name))
			return calls[i].function;
	return NULL;
}
