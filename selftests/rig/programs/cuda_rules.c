// SPDX-License-Identifier: MIT
/* Checks the rules of CUDA that the tests on the stand-in GPU rely on. Needs RIG_MEMORY=64MiB. */
#include <cuda.h>
#include <cuda_runtime_api.h>
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#define MIB (1UL << 20)
#define PAUSE_MS 20

#define EXPECT(condition) ((condition) ? (void)0 : errx(1, "line %d: %s", __LINE__, #condition))
#define OK(call) EXPECT(!(call))

struct addition {
	int *total, amount;
};

static cudaStream_t stream, other;
static CUfunction add;
static int *total;

void add_on_cpu(void *parameters);
void add_on_cpu(void *parameters)
{
	const struct addition *addition = parameters;

	*addition->total += addition->amount;
}

static CUresult launch_add(cudaStream_t on, int amount)
{
	struct addition addition = { total, amount };
	size_t size = sizeof(addition);
	void *extra[] = { CU_LAUNCH_PARAM_BUFFER_POINTER, &addition, CU_LAUNCH_PARAM_BUFFER_SIZE,
			  &size, CU_LAUNCH_PARAM_END };

	return cuLaunchKernel(add, 1, 1, 1, 1, 1, 1, 0, on, NULL, extra);
}

/* Reads and clears it, through the legacy stream. */
static int take_total(void)
{
	int value;

	OK(cudaMemcpy(&value, total, sizeof(value), cudaMemcpyDeviceToHost));
	OK(cudaMemset(total, 0, sizeof(value)));
	return value;
}

static void pause_stream(void *unused)
{
	usleep(PAUSE_MS * 1000);
}

static void hold_stream(void *released)
{
	while (!*(atomic_bool *)released)
		usleep(100);
}

static void count(void *counter)
{
	++*(atomic_int *)counter;
}

static void *allocate_without_context(void *unused)
{
	CUdeviceptr pointer;
	CUcontext context;

	EXPECT(cuMemAlloc(&pointer, 1) == CUDA_ERROR_INVALID_CONTEXT);
	OK(cuStreamGetCtx(stream, &context));
	OK(cuCtxPushCurrent(context));
	OK(cuMemAlloc(&pointer, 1));
	OK(cuMemFree(pointer));
	OK(cuCtxPopCurrent(NULL));
	EXPECT(!cuCtxGetCurrent(&context) && !context);
	return NULL;
}

static void contexts_belong_to_threads(void)
{
	pthread_t thread;

	OK(pthread_create(&thread, NULL, allocate_without_context, NULL));
	OK(pthread_join(thread, NULL));
}

static void memory_runs_out(void)
{
	size_t before, after, size;
	void *first, *second;

	OK(cudaMemGetInfo(&before, &size));
	EXPECT(size == 64 * MIB);
	OK(cudaMalloc(&first, 40 * MIB));
	EXPECT(cudaMalloc(&second, 40 * MIB) == cudaErrorMemoryAllocation);
	EXPECT(cudaGetLastError() == cudaErrorMemoryAllocation);
	OK(cudaGetLastError());
	OK(cudaFree(first));
	EXPECT(cudaFree(first) == cudaErrorInvalidValue);
	EXPECT(!cudaMemGetInfo(&after, &size) && after == before);
}

static void one_allocation_is_mapped_many_times(void)
{
	CUmemAllocationProp properties = { .type = CU_MEM_ALLOCATION_TYPE_PINNED,
					   .location.type = CU_MEM_LOCATION_TYPE_DEVICE };
	CUmemAccessDesc access = { properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE };
	size_t page = 2 * MIB, size = 64 * page, before, after;
	CUmemGenericAllocationHandle handle;
	CUdeviceptr start;
	char byte;

	OK(cuMemGetInfo(&before, NULL));
	OK(cuMemCreate(&handle, page, &properties, 0));
	OK(cuMemAddressReserve(&start, size, 0, 0, 0));
	for (size_t at = 0; at < size; at += page)
		OK(cuMemMap(start + at, page, 0, handle, 0));
	OK(cuMemRelease(handle));
	OK(cuMemSetAccess(start, size, &access, 1));
	OK(cuMemsetD8(start + 5, 42, 1));
	EXPECT(!cuMemcpyDtoH(&byte, start + size - page + 5, 1) && byte == 42);
	EXPECT(!cuMemGetInfo(&after, NULL) && after == before - page);
	OK(cuMemUnmap(start, size));
	OK(cuMemAddressFree(start, size));
	EXPECT(!cuMemGetInfo(&after, NULL) && after == before);
}

static void pageable_sources_are_read_at_once(void)
{
	int value = 7;

	OK(cudaLaunchHostFunc(stream, pause_stream, NULL));
	OK(cudaMemcpyAsync(total, &value, sizeof(value), cudaMemcpyHostToDevice, stream));
	value = 8;
	EXPECT(take_total() == 7);
}

static void the_legacy_stream_waits_for_blocking_streams_only(void)
{
	static atomic_bool released;

	OK(cudaLaunchHostFunc(other, hold_stream, &released));
	OK(launch_add(other, 10));
	OK(cudaLaunchHostFunc(stream, pause_stream, NULL));
	OK(launch_add(stream, 1));
	EXPECT(take_total() == 1);
	EXPECT(cudaStreamQuery(other) == cudaErrorNotReady);
	released = true;
	OK(cudaDeviceSynchronize());
	EXPECT(take_total() == 10);
}

static void events_order_and_time_streams(void)
{
	cudaEvent_t start, end;
	float milliseconds;

	OK(cudaEventCreate(&start));
	OK(cudaEventCreate(&end));
	OK(cudaEventRecord(start, other));
	OK(cudaLaunchHostFunc(other, pause_stream, NULL));
	OK(launch_add(other, 3));
	OK(cudaEventRecord(end, other));
	OK(cudaStreamWaitEvent(stream, end, 0));
	EXPECT(take_total() == 3);
	EXPECT(!cudaEventElapsedTime(&milliseconds, start, end) && milliseconds >= PAUSE_MS);
}

/* The kernel is captured from a second stream, which an event brings in. */
static cudaGraph_t capture_fork(atomic_int *calls)
{
	cudaGraph_t graph;
	cudaEvent_t event;

	OK(cudaEventCreate(&event));
	OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
	OK(cudaLaunchHostFunc(stream, count, calls));
	OK(cudaEventRecord(event, stream));
	OK(cudaStreamWaitEvent(other, event, 0));
	OK(launch_add(other, 5));
	OK(cudaEventRecord(event, other));
	OK(cudaStreamWaitEvent(stream, event, 0));
	OK(cudaStreamEndCapture(stream, &graph));
	return graph;
}

static void graphs_replay_and_own_objects(void)
{
	static atomic_int calls, destructions;
	cudaGraph_t graph = capture_fork(&calls);
	static atomic_bool released;
	cudaGraphExec_t executable;
	cudaUserObject_t object;

	OK(cudaUserObjectCreate(&object, &destructions, count, 1, cudaUserObjectNoDestructorSync));
	OK(cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove));
	OK(cudaGraphInstantiate(&executable, graph, 0));
	OK(cudaGraphDestroy(graph));
	OK(cudaDeviceSynchronize());
	EXPECT(!take_total() && !calls);

	OK(cudaLaunchHostFunc(stream, hold_stream, &released));
	OK(cudaGraphLaunch(executable, stream));
	OK(cudaGraphLaunch(executable, stream));
	OK(cudaGraphExecDestroy(executable));
	EXPECT(!destructions);
	released = true;
	EXPECT(take_total() == 10 && calls == 2 && destructions == 1);
}

static void allocating_spoils_a_capture_unless_relaxed(void)
{
	CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
	CUdeviceptr pointer;
	cudaGraph_t graph;

	OK(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal));
	OK(cuThreadExchangeStreamCaptureMode(&mode));
	OK(cuMemAlloc(&pointer, 1));
	OK(cuThreadExchangeStreamCaptureMode(&mode));
	OK(launch_add(other, 1));
	EXPECT(cuMemAlloc(&pointer, 1) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
	EXPECT(cudaStreamEndCapture(other, &graph) == cudaErrorStreamCaptureInvalidated && !graph);
}

int main(int argc, char **argv)
{
	CUfunction missing;
	CUmodule module;

	if (argc > 1 && !strcmp(argv[1], "unplayed"))
		return cudaMemset2D(NULL, 0, 0, 0, 0);

	EXPECT(cuModuleLoadData(&module, "") == CUDA_ERROR_NOT_INITIALIZED);
	OK(cudaStreamCreate(&stream));
	OK(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
	OK(cudaMalloc((void **)&total, sizeof(*total)));
	OK(cudaMemset(total, 0, sizeof(*total)));
	OK(cuModuleLoadData(&module, ""));
	OK(cuModuleGetFunction(&add, module, "add"));
	EXPECT(cuModuleGetFunction(&missing, module, "subtract") == CUDA_ERROR_NOT_FOUND);

	contexts_belong_to_threads();
	memory_runs_out();
	one_allocation_is_mapped_many_times();
	pageable_sources_are_read_at_once();
	the_legacy_stream_waits_for_blocking_streams_only();
	events_order_and_time_streams();
	graphs_replay_and_own_objects();
	allocating_spoils_a_capture_unless_relaxed();
	return 0;
}
