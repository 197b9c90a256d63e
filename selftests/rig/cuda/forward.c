// SPDX-License-Identifier: MIT
/* The runtime's calls that are a call of the driver's under another name. */
#include "selftests/rig/cuda/runtime.h"

cudaError_t cudaDriverGetVersion(int *version)
{
	return runtime_result(cuDriverGetVersion(version));
}

FORWARD(cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int device),
	cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device))
FORWARD(cudaDeviceGetPCIBusId(char *address, int size, int device),
	cuDeviceGetPCIBusId(address, size, device))
FORWARD(cudaDeviceGetByPCIBusId(int *device, const char *address),
	cuDeviceGetByPCIBusId(device, address))
FORWARD(cudaDeviceGetStreamPriorityRange(int *least, int *greatest),
	cuCtxGetStreamPriorityRange(least, greatest))
FORWARD(cudaDeviceSynchronize(void), cuCtxSynchronize())
FORWARD(cudaDeviceReset(void), cuCtxSynchronize())

/* Memory */

FORWARD(cudaMemGetInfo(size_t *available, size_t *total), cuMemGetInfo(available, total))
FORWARD(cudaFree(void *pointer), cuMemFree((uintptr_t)pointer))
FORWARD(cudaFreeAsync(void *pointer, cudaStream_t stream),
	cuMemFreeAsync((uintptr_t)pointer, stream))
FORWARD(cudaFreeHost(void *pointer), cuMemFreeHost(pointer))
FORWARD(cudaHostRegister(void *pointer, size_t size, unsigned int flags),
	cuMemHostRegister(pointer, size, flags))
FORWARD(cudaHostUnregister(void *pointer), cuMemHostUnregister(pointer))
FORWARD(cudaHostGetDevicePointer(void **device, void *host, unsigned int flags),
	cuMemHostGetDevicePointer((CUdeviceptr *)device, host, flags))
FORWARD(cudaMemcpy(void *to, const void *from, size_t size, enum cudaMemcpyKind kind),
	cuMemcpy((uintptr_t)to, (uintptr_t)from, size))
FORWARD(cudaMemcpyAsync(void *to, const void *from, size_t size, enum cudaMemcpyKind kind,
			cudaStream_t stream),
	cuMemcpyAsync((uintptr_t)to, (uintptr_t)from, size, stream))
FORWARD(cudaMemset(void *to, int value, size_t size), cuMemsetD8((uintptr_t)to, value, size))
FORWARD(cudaMemsetAsync(void *to, int value, size_t size, cudaStream_t stream),
	cuMemsetD8Async((uintptr_t)to, value, size, stream))

/* Streams */

FORWARD(cudaStreamCreate(cudaStream_t *stream), cuStreamCreate(stream, CU_STREAM_DEFAULT))
FORWARD(cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned int flags),
	cuStreamCreate(stream, flags))
FORWARD(cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned int flags, int priority),
	cuStreamCreateWithPriority(stream, flags, priority))
FORWARD(cudaStreamDestroy(cudaStream_t stream), cuStreamDestroy(stream))
FORWARD(cudaStreamSynchronize(cudaStream_t stream), cuStreamSynchronize(stream))
FORWARD(cudaStreamQuery(cudaStream_t stream), cuStreamQuery(stream))
FORWARD(cudaStreamGetPriority(cudaStream_t stream, int *priority),
	cuStreamGetPriority(stream, priority))
FORWARD(cudaStreamGetFlags(cudaStream_t stream, unsigned int *flags),
	cuStreamGetFlags(stream, flags))
FORWARD(cudaStreamGetId(cudaStream_t stream, unsigned long long *id), cuStreamGetId(stream, id))
FORWARD(cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int flags),
	cuStreamWaitEvent(stream, event, flags))
FORWARD(cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data),
	cuLaunchHostFunc(stream, function, data))

/* Events */

FORWARD(cudaEventCreate(cudaEvent_t *event), cuEventCreate(event, CU_EVENT_DEFAULT))
FORWARD(cudaEventCreateWithFlags(cudaEvent_t *event, unsigned int flags),
	cuEventCreate(event, flags))
FORWARD(cudaEventDestroy(cudaEvent_t event), cuEventDestroy(event))
FORWARD(cudaEventRecord(cudaEvent_t event, cudaStream_t stream), cuEventRecord(event, stream))
FORWARD(cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned int flags),
	cuEventRecordWithFlags(event, stream, flags))
FORWARD(cudaEventQuery(cudaEvent_t event), cuEventQuery(event))
FORWARD(cudaEventSynchronize(cudaEvent_t event), cuEventSynchronize(event))
FORWARD(cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end),
	cuEventElapsedTime(milliseconds, start, end))

/* Graphs */

FORWARD(cudaThreadExchangeStreamCaptureMode(enum cudaStreamCaptureMode *mode),
	cuThreadExchangeStreamCaptureMode((CUstreamCaptureMode *)mode))
FORWARD(cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode),
	cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode))
FORWARD(cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph),
	cuStreamEndCapture(stream, graph))
FORWARD(cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus *status),
	cuStreamIsCapturing(stream, (CUstreamCaptureStatus *)status))
FORWARD(cudaStreamGetCaptureInfo(cudaStream_t stream, enum cudaStreamCaptureStatus *status,
				 unsigned long long *id, cudaGraph_t *graph,
				 const cudaGraphNode_t **dependencies,
				 const cudaGraphEdgeData **edges, size_t *count),
	cuStreamGetCaptureInfo(stream, (CUstreamCaptureStatus *)status, (cuuint64_t *)id, graph,
			       dependencies, (const CUgraphEdgeData **)edges, count))
FORWARD(cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *dependencies,
					    const cudaGraphEdgeData *edges, size_t count,
					    unsigned int flags),
	cuStreamUpdateCaptureDependencies(stream, dependencies, (const CUgraphEdgeData *)edges,
					  count, flags))
FORWARD(cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
				 const cudaGraphNode_t *to, const cudaGraphEdgeData *edges,
				 size_t count),
	cuGraphAddDependencies(graph, from, to, (const CUgraphEdgeData *)edges, count))
FORWARD(cudaGraphAddEventRecordNode(cudaGraphNode_t *node, cudaGraph_t graph,
				    const cudaGraphNode_t *dependencies, size_t count,
				    cudaEvent_t event),
	cuGraphAddEventRecordNode(node, graph, dependencies, count, event))
FORWARD(cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count),
	cuGraphGetNodes(graph, nodes, count))
FORWARD(cudaGraphDestroy(cudaGraph_t graph), cuGraphDestroy(graph))
FORWARD(cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t graph,
			     unsigned long long flags),
	cuGraphInstantiateWithFlags(executable, graph, flags))
FORWARD(cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
				      unsigned long long flags),
	cuGraphInstantiateWithFlags(executable, graph, flags))
FORWARD(cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream),
	cuGraphLaunch(executable, stream))
FORWARD(cudaGraphExecDestroy(cudaGraphExec_t executable), cuGraphExecDestroy(executable))
FORWARD(cudaUserObjectCreate(cudaUserObject_t *object, void *data, cudaHostFn_t destroy,
			     unsigned int references, unsigned int flags),
	cuUserObjectCreate(object, data, destroy, references, flags))
FORWARD(cudaUserObjectRelease(cudaUserObject_t object, unsigned int count),
	cuUserObjectRelease(object, count))
FORWARD(cudaGraphRetainUserObject(cudaGraph_t graph, cudaUserObject_t object, unsigned int count,
				  unsigned int flags),
	cuGraphRetainUserObject(graph, object, count, flags))
