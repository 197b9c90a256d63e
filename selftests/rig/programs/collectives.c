// SPDX-License-Identifier: MIT
#include "selftests/rig/programs/collectives.h"

#include <dlfcn.h>
#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "selftests/rig/nccl/tally.h"

#define MAX_DEPTH 8
#define MAX_IDS 256
#define POLL_US 200
#define NCCL(call) check_nccl(call, #call)

struct options options;

/* Split and shrink push a communicator, and destroy and abort pop one. */
static ncclComm_t comms[MAX_DEPTH], *comm = comms;
static cudaStream_t stream;
static int world_rank;

void check_cuda(cudaError_t error, const char *call)
{
	if (error != cudaSuccess)
		errx(1, "rank %d: %s: %s", world_rank, call, cudaGetErrorString(error));
}

static void fail_on(ncclResult_t result, const char *call)
{
	if (result != ncclSuccess && result != ncclInProgress)
		errx(1, "rank %d: %s: %s: %s", world_rank, call, ncclGetErrorString(result),
		     ncclGetLastError(NULL));
}

/* Returns once a non-blocking communicator has done what it was asked. */
static void check_nccl(ncclResult_t result, const char *call)
{
	while (result == ncclInProgress) {
		usleep(POLL_US);
		fail_on(ncclCommGetAsyncError(*comm, &result), call);
	}
	fail_on(result, call);
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static int comm_rank(void)
{
	int rank;

	NCCL(ncclCommUserRank(*comm, &rank));
	return rank;
}

static int comm_size(void)
{
	int ranks;

	NCCL(ncclCommCount(*comm, &ranks));
	return ranks;
}

/* What the stand-in GPU's kernels have awaited and sent since the last line. */
static void print_tally(void)
{
	static const char *const names[] = { "awaited", "sent" };
	static struct tally before[TALLY_DIRECTIONS];
	typeof(rig_tally) *read_tally = dlsym(RTLD_DEFAULT, "rig_tally");
	struct tally after[TALLY_DIRECTIONS];

	if (!read_tally)
		return;
	read_tally(after);
	for (int i = 0; i < TALLY_DIRECTIONS; i++) {
		printf(", \"%s\": {\"messages\": %" PRIu64 ", \"bytes\": %" PRIu64
		       ", \"weighted\": %" PRIu64 "}",
		       names[i], after[i].messages - before[i].messages,
		       after[i].bytes - before[i].bytes, after[i].weighted - before[i].weighted);
		before[i] = after[i];
	}
}

static void print_line(const char *name, bool has_comm, const double *seconds, long count)
{
	int version;

	NCCL(ncclGetVersion(&version));
	printf("{\"case\": \"%s\", \"nccl\": %d", name, version);
	if (has_comm)
		printf(", \"rank\": %d, \"ranks\": %d", comm_rank(), comm_size());
	printf(", \"seconds\": [");
	for (long i = 0; i < count; i++)
		printf("%s%.9f", i ? ", " : "", seconds[i]);
	printf("], \"ended\": %.6f", now());
	print_tally();
	printf("}\n");
	fflush(stdout);
}

static ncclResult_t issue(const struct call *call)
{
	int up = (call->rank + call->shift) % call->ranks;
	int down = (2 * call->rank - up + call->ranks) % call->ranks;
	const void *in = call->input;
	ncclDataType_t type = call->type;
	size_t count = call->count;
	void *out = call->output;

	switch (call->action) {
	case ALL_REDUCE:
		return ncclAllReduce(in, out, count, type, call->handle, *comm, stream);
	case ALL_GATHER:
		return ncclAllGather(in, out, count, type, *comm, stream);
	case REDUCE_SCATTER:
		return ncclReduceScatter(in, out, count, type, call->handle, *comm, stream);
	case BROADCAST:
		return ncclBroadcast(in, out, count, type, call->root, *comm, stream);
	case REDUCE:
		return ncclReduce(in, out, count, type, call->handle, call->root, *comm, stream);
	case ALL_TO_ALL:
		return ncclAlltoAll(in, out, count, type, *comm, stream);
	case GATHER:
		return ncclGather(in, out, count, type, call->root, *comm, stream);
	case SCATTER:
		return ncclScatter(in, out, count, type, call->root, *comm, stream);
	case SENDRECV:
		return ncclSend(in, count, type, up, *comm, stream) ?:
			       ncclRecv(out, count, type, down, *comm, stream);
	case SEND:
		return ncclSend(in, count, type, call->peer, *comm, stream);
	default:
		return ncclRecv(out, count, type, call->peer, *comm, stream);
	}
}

static void issue_all(const struct test_case *test)
{
	if (test->call_count == 1 && test->calls->action != SENDRECV) {
		check_nccl(issue(test->calls), test->text);
		return;
	}
	NCCL(ncclGroupStart());
	for (size_t i = 0; i < test->call_count; i++)
		fail_on(issue(&test->calls[i]), test->text);
	check_nccl(ncclGroupEnd(), test->text);
}

static void call_prepare(struct call *call)
{
	bool on_device = call->operation == PREMUL_DEVICE;
	char factor[sizeof(double)];

	buffers_allocate(call, comm_rank(), comm_size());
	call->handle = call->operation;
	if (call->operation < PREMUL)
		return;
	element_store(call->type, factor, FACTOR);
	CUDA(cudaMalloc(&call->factor, sizeof(factor)));
	CUDA(cudaMemcpy(call->factor, factor, element_size(call->type), cudaMemcpyHostToDevice));
	NCCL(ncclRedOpCreatePreMulSum(&call->handle, on_device ? call->factor : factor, call->type,
				      on_device ? ncclScalarDevice : ncclScalarHostImmediate,
				      *comm));
}

static void call_release(struct call *call)
{
	if (call->operation >= PREMUL)
		NCCL(ncclRedOpDestroy(call->handle, *comm));
	CUDA(cudaFree(call->factor));
	buffers_free(call);
}

static cudaGraphExec_t capture(const struct test_case *test)
{
	cudaGraphExec_t executable;
	cudaGraph_t graph;

	CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
	issue_all(test);
	CUDA(cudaStreamEndCapture(stream, &graph));
	CUDA(cudaGraphInstantiate(&executable, graph, 0));
	CUDA(cudaGraphDestroy(graph));
	return executable;
}

static void post(void *semaphore)
{
	sem_post(semaphore);
}

/* A lost peer shows only as the communicator's error, while the stream waits for ever. */
static void synchronize(const struct test_case *test)
{
	struct timespec until;
	ncclResult_t result;
	sem_t reached;

	sem_init(&reached, 0, 0);
	CUDA(cudaLaunchHostFunc(stream, post, &reached));
	do {
		NCCL(ncclCommGetAsyncError(*comm, &result));
		fail_on(result, test->text);
		clock_gettime(CLOCK_MONOTONIC, &until);
		until.tv_sec++;
	} while (sem_clockwait(&reached, CLOCK_MONOTONIC, &until));
	CUDA(cudaStreamSynchronize(stream));
}

static void pause_for(void *milliseconds)
{
	usleep(*(const long *)milliseconds * 1000);
}

static void barrier(void)
{
	static void *word;

	if (!word)
		CUDA(cudaMalloc(&word, sizeof(int)));
	NCCL(ncclAllReduce(word, word, 1, ncclInt32, ncclMax, *comm, stream));
}

static void run_once(struct test_case *test, cudaGraphExec_t graph, cudaEvent_t events[2])
{
	bool delayed = test->only < 0 || test->only == comm_rank();

	if (test->barrier)
		barrier();
	if (delayed && test->late_ms) {
		synchronize(test);
		pause_for(&test->late_ms);
	}
	if (delayed && test->stall_ms)
		CUDA(cudaLaunchHostFunc(stream, pause_for, &test->stall_ms));
	CUDA(cudaEventRecord(events[0], stream));
	if (graph)
		CUDA(cudaGraphLaunch(graph, stream));
	else
		issue_all(test);
	CUDA(cudaEventRecord(events[1], stream));
}

static void fill(const struct test_case *test, long round)
{
	for (size_t i = 0; !options.unchecked && i < test->call_count; i++)
		buffers_fill(&test->calls[i], round * test->call_count + i);
}

/* Queued rounds in place work on each other's results. */
static void check(const struct test_case *test, long round)
{
	for (size_t i = 0; !options.unchecked && i < test->call_count; i++) {
		const struct call *call = &test->calls[i];
		const char *problem = NULL;

		if (!test->queued || !call->in_place)
			problem = buffers_check(call, round * test->call_count + i);
		if (problem)
			errx(1, "rank %d: %s: round %ld, call %zu: %s", world_rank, test->text,
			     round, i, problem);
	}
}

static void run_rounds(struct test_case *test, cudaGraphExec_t graph, double *seconds, long rounds)
{
	cudaEvent_t(*events)[2] = calloc(rounds, sizeof(*events));
	float milliseconds;

	if (!events)
		err(1, "%s", test->text);
	for (long round = 0; round < rounds; round++) {
		CUDA(cudaEventCreate(&events[round][0]));
		CUDA(cudaEventCreate(&events[round][1]));
		if (!test->queued || !round)
			fill(test, round);
		run_once(test, graph, events[round]);
		if (!test->queued || round == rounds - 1) {
			synchronize(test);
			check(test, test->queued ? 0 : round);
		}
	}
	for (long round = 0; round < rounds; round++) {
		CUDA(cudaEventElapsedTime(&milliseconds, events[round][0], events[round][1]));
		CUDA(cudaEventDestroy(events[round][0]));
		CUDA(cudaEventDestroy(events[round][1]));
		seconds[round] = milliseconds / 1e3;
	}
	free(events);
}

static void run_calls(struct test_case *test)
{
	double *seconds = calloc(test->warmup + test->repeats, sizeof(*seconds));
	cudaGraphExec_t graph = NULL;

	if (!seconds)
		err(1, "%s", test->text);
	for (size_t i = 0; i < test->call_count; i++)
		call_prepare(&test->calls[i]);
	if (test->graph)
		graph = capture(test);
	run_rounds(test, graph, seconds, test->warmup + test->repeats);
	print_line(test->text, true, seconds + test->warmup, test->repeats);
	if (graph)
		CUDA(cudaGraphExecDestroy(graph));
	for (size_t i = 0; i < test->call_count; i++)
		call_release(&test->calls[i]);
	free(seconds);
}

/* A non-blocking parent fills in its child's handle when it is done. */
static void push(ncclResult_t result, const struct test_case *test)
{
	check_nccl(options.nonblocking && !result ? ncclInProgress : result, test->text);
	while (!*(ncclComm_t volatile *)(comm + 1))
		usleep(POLL_US);
	comm++;
	check_nccl(options.nonblocking ? ncclInProgress : ncclSuccess, test->text);
}

static void split(const struct test_case *test)
{
	int rank = comm_rank();
	int colour = test->block ? rank / test->block : test->stride ? rank % test->stride : 0;

	push(ncclCommSplit(*comm, colour, test->reverse ? -rank : rank, comm + 1, NULL), test);
}

/* Returns false on the rank that is left out. */
static bool shrink(const struct test_case *test)
{
	int excluded = test->calls->peer;

	if (excluded == comm_rank())
		return false;
	push(ncclCommShrink(*comm, &excluded, 1, comm + 1, NULL, NCCL_SHRINK_DEFAULT), test);
	return true;
}

static void pop(ncclResult_t result, const char *call)
{
	fail_on(result, call);
	*comm = NULL;
	if (comm > comms)
		comm--;
}

/* With a size, it aborts an all-reduce that the ranks other than "only" never join. */
static void abort_comm(struct test_case *test)
{
	struct call *call = test->calls;

	call->action = ALL_REDUCE;
	call_prepare(call);
	if (call->bytes && (test->only < 0 || test->only == call->rank))
		issue_all(test);
	pause_for(&test->late_ms);
	pop(ncclCommAbort(*comm), test->text);
	CUDA(cudaStreamSynchronize(stream));
	buffers_free(call);
}

/* Returns whether this rank goes on. */
static bool run_case(struct test_case *test)
{
	enum action action = test->calls->action;
	double start = now(), seconds;

	if (!*comm)
		errx(2, "%s: no communicator is left", test->text);
	if (action < SPLIT) {
		run_calls(test);
		return true;
	}
	if (action <= SHRINK && comm == comms + MAX_DEPTH - 1)
		errx(2, "%s: too many communicators", test->text);

	if (action == SPLIT)
		split(test);
	else if (action == SHRINK && !shrink(test))
		return false;
	else if (action == FINALIZE)
		NCCL(ncclCommFinalize(*comm));
	else if (action == DESTROY)
		pop(ncclCommDestroy(*comm), test->text);
	else if (action == ABORT)
		abort_comm(test);
	seconds = now() - start;
	print_line(test->text, action <= SHRINK, &seconds, 1);
	return true;
}

static void publish_ids(const ncclUniqueId *ids, size_t count)
{
	char draft[PATH_MAX];
	FILE *file;

	snprintf(draft, sizeof(draft), "%s.draft", options.id_file);
	file = fopen(draft, "w");
	if (!file || fwrite(ids, sizeof(*ids), count, file) != count || fclose(file) ||
	    rename(draft, options.id_file))
		err(1, "%s", options.id_file);
}

static void await_ids(ncclUniqueId *ids, size_t count)
{
	FILE *file;

	while (!(file = fopen(options.id_file, "r")))
		usleep(10 * POLL_US);
	if (fread(ids, sizeof(*ids), count, file) != count)
		errx(1, "%s is too short", options.id_file);
	fclose(file);
}

static void join(int ranks)
{
	ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
	size_t count = options.ids ?: 1;
	static ncclUniqueId ids[MAX_IDS];
	double start, seconds;

	if (options.id_file && world_rank) {
		await_ids(ids, count);
	} else {
		for (size_t i = 0; i < count; i++)
			NCCL(ncclGetUniqueId(&ids[i]));
		if (options.id_file)
			publish_ids(ids, count);
	}
	config.blocking = !options.nonblocking;
	start = now();
	if (options.ids)
		NCCL(ncclCommInitRankScalable(comm, ranks, world_rank, count, ids, &config));
	else if (options.nonblocking)
		NCCL(ncclCommInitRankConfig(comm, ranks, *ids, world_rank, &config));
	else
		NCCL(ncclCommInitRank(comm, ranks, *ids, world_rank));
	seconds = now() - start;
	print_line("init", true, &seconds, 1);
}

static void parse_options(int argc, char **argv)
{
	static const struct option known[] = {
		{ "id", required_argument, NULL, 'i' },
		{ "scalable", required_argument, NULL, 's' },
		{ "nonblocking", no_argument, NULL, 'n' },
		{ "distinct", no_argument, NULL, 'd' },
		{ "no-check", no_argument, NULL, 'u' },
		{},
	};
	int option;

	while ((option = getopt_long(argc, argv, "", known, NULL)) >= 0) {
		if (option == 'i')
			options.id_file = optarg;
		if (option == 's')
			options.ids = atoi(optarg);
		options.nonblocking |= option == 'n';
		options.distinct |= option == 'd';
		options.unchecked |= option == 'u';
		if (option == '?' || options.ids < 0 || options.ids > MAX_IDS)
			errx(2, "usage: [--id FILE] [--scalable IDS] [--nonblocking] [--distinct] "
				"[--no-check] CASE...");
	}
}

int main(int argc, char **argv)
{
	struct test_case *tests = calloc(argc, sizeof(*tests));
	int ranks = atoi(getenv("WORLD_SIZE") ?: "1");

	if (!tests)
		err(1, "cannot start");
	world_rank = atoi(getenv("RANK") ?: "0");
	parse_options(argc, argv);
	for (int i = optind; i < argc; i++)
		case_parse(&tests[i], argv[i]);

	CUDA(cudaSetDevice(0));
	CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	join(ranks);
	for (int i = optind; i < argc && run_case(&tests[i]); i++)
		free(tests[i].calls);
	while (*comm)
		pop(ncclCommDestroy(*comm), "ncclCommDestroy");
	free(tests);
	return 0;
}
