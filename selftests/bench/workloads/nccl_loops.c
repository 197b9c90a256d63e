// SPDX-License-Identifier: MIT
/*
 * Loops of one NCCL operation each, which print what timing.py does. Sizes mean what they do in
 * nccl-tests. The program cannot tell real peers from emulated ones, except that real ranks share
 * their ids through the folder ID_FOLDER.
 */
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <err.h>
#include <inttypes.h>
#include <limits.h>
#include <nccl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "selftests/bench/workloads/nap.h"
#include "selftests/rig/nccl/tally.h"

#define USAGE \
	"usage: [--nap] {OP:ALGORITHM:PROTOCOL:apart|looped:BYTES:WARM_UP:STEPS | !COMMAND}..."
#define ROOT 0
#define ID_POLL_US 10000
#define CHECK(call) check(call, #call)

struct loop {
	char operation[16], algorithm[8], protocol[8], pace[8];
	size_t bytes;
	int warm_up, steps;
	void *in, *out;
};

static int rank, ranks;
static ncclComm_t comm;
static cudaStream_t stream;

/* Success is 0 in both CUDA and NCCL. */
static void check(int result, const char *call)
{
	if (result)
		errx(1, "rank %d: %s: error %d %s", rank, call, result, ncclGetLastError(NULL));
}

/*
 * The stand-in GPU runs this for the shim's kernel that writes results. Like NCCL's own copies,
 * that is a GPU's work, and a CPU would take it as long as a tenth of the link's time.
 */
void trainemu_fill_on_cpu(void *parameters);
void trainemu_fill_on_cpu(void *parameters)
{
	(void)parameters;
}

static double seconds(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec + time.tv_nsec / 1e9;
}

static void share_id(ncclUniqueId *id, const char *folder)
{
	static int number;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/id-%d", folder, number++);
	for (size_t done = 0; !done; usleep(ID_POLL_US)) {
		FILE *file = fopen(path, rank ? "a+" : "w");

		if (!file)
			err(1, "%s", path);
		done = rank ? fread(id, sizeof(*id), 1, file) : fwrite(id, sizeof(*id), 1, file);
		fclose(file);
	}
}

static void barrier(void)
{
	static void *word;

	if (!word)
		CHECK(cudaMalloc(&word, sizeof(int)));
	CHECK(ncclAllReduce(word, word, 1, ncclInt32, ncclMax, comm, stream));
}

static void leave(void)
{
	barrier();
	CHECK(cudaStreamSynchronize(stream));
	CHECK(ncclCommDestroy(comm));
}

/* "any" leaves the choice to NCCL. PAT has no all-reduce, which the barrier needs. */
static void restrict_choice(const char *variable, const char *choice)
{
	if (!strcmp(choice, "any"))
		unsetenv(variable);
	else
		setenv(variable, strcmp(choice, "pat") ? choice : "pat;allreduce:tree", true);
}

/* NCCL reads its restrictions when it makes a communicator. */
static void join(const struct loop *loop)
{
	const char *folder = getenv("ID_FOLDER");
	ncclUniqueId id;

	restrict_choice("NCCL_ALGO", loop->algorithm);
	restrict_choice("NCCL_PROTO", loop->protocol);
	if (!folder || !rank)
		CHECK(ncclGetUniqueId(&id));
	if (folder)
		share_id(&id, folder);
	CHECK(ncclCommInitRank(&comm, ranks, id, rank));
}

static bool is(const struct loop *loop, const char *operation)
{
	return !strcmp(loop->operation, operation);
}

static void exchange(const void *in, void *out, size_t count)
{
	CHECK(ncclGroupStart());
	CHECK(ncclSend(in, count, ncclFloat, (rank + 1) % ranks, comm, stream));
	CHECK(ncclRecv(out, count, ncclFloat, (rank + ranks - 1) % ranks, comm, stream));
	CHECK(ncclGroupEnd());
}

static void issue(const struct loop *loop)
{
	size_t count = loop->bytes / sizeof(float), block = count / ranks;
	void *in = loop->in, *out = loop->out;

	if (is(loop, "all_reduce"))
		CHECK(ncclAllReduce(in, in, count, ncclFloat, ncclAvg, comm, stream));
	else if (is(loop, "all_gather"))
		CHECK(ncclAllGather(in, out, block, ncclFloat, comm, stream));
	else if (is(loop, "reduce_scatter"))
		CHECK(ncclReduceScatter(in, out, block, ncclFloat, ncclSum, comm, stream));
	else if (is(loop, "broadcast"))
		CHECK(ncclBroadcast(in, in, count, ncclFloat, ROOT, comm, stream));
	else if (is(loop, "reduce"))
		CHECK(ncclReduce(in, out, count, ncclFloat, ncclSum, ROOT, comm, stream));
	else if (is(loop, "all_to_all"))
		CHECK(ncclAlltoAll(in, out, block, ncclFloat, comm, stream));
	else if (is(loop, "sendrecv"))
		exchange(in, out, count);
	else if (is(loop, "send") && rank == 1)
		CHECK(ncclRecv(out, count, ncclFloat, 0, comm, stream));
	else if (is(loop, "send") && rank == 0)
		CHECK(ncclSend(in, count, ncclFloat, 1, comm, stream));
	else if (!is(loop, "send"))
		errx(2, "there is no operation \"%s\"", loop->operation);
}

static void step(const struct loop *loop)
{
	issue(loop);
	if (!strcmp(loop->pace, "apart"))
		barrier();
	CHECK(cudaStreamSynchronize(stream));
}

/* Which tells whether NCCL chose alike in two runs. */
static uint64_t messages_so_far(void)
{
	typeof(rig_tally) *read_tally = dlsym(RTLD_DEFAULT, "rig_tally");
	struct tally tallies[TALLY_DIRECTIONS] = {};

	if (read_tally)
		read_tally(tallies);
	return tallies[TALLY_AWAITED].messages + tallies[TALLY_SENT].messages;
}

static void time_steps(const struct loop *loop)
{
	double cpu = seconds(CLOCK_PROCESS_CPUTIME_ID);
	uint64_t messages = messages_so_far();

	printf("{\"rank\": %d, \"steps_ms\": [", rank);
	for (int i = 0; i < loop->steps; i++) {
		double start = seconds(CLOCK_MONOTONIC);

		step(loop);
		printf("%s%.6f", i ? ", " : "", (seconds(CLOCK_MONOTONIC) - start) * 1e3);
	}
	printf("], \"cpu_s\": %.6f, \"messages\": %" PRIu64 "}\n",
	       seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu, messages_so_far() - messages);
	fflush(stdout);
}

static void run_loop(const char *text)
{
	static struct loop last;
	struct loop loop = {};

	if (sscanf(text, "%15[^:]:%7[^:]:%7[^:]:%7[^:]:%zu:%d:%d", loop.operation, loop.algorithm,
		   loop.protocol, loop.pace, &loop.bytes, &loop.warm_up, &loop.steps) != 7)
		errx(2, USAGE);
	if (strcmp(loop.algorithm, last.algorithm) != 0 ||
	    strcmp(loop.protocol, last.protocol) != 0) {
		if (comm)
			leave();
		join(&loop);
	}
	last = loop;
	CHECK(cudaMalloc(&loop.in, loop.bytes));
	CHECK(cudaMalloc(&loop.out, loop.bytes));
	barrier();
	for (int i = 0; i < loop.warm_up; i++)
		step(&loop);
	time_steps(&loop);
	CHECK(cudaFree(loop.in));
	CHECK(cudaFree(loop.out));
}

int main(int argc, char **argv)
{
	rank = atoi(getenv("RANK") ?: "0");
	ranks = atoi(getenv("WORLD_SIZE") ?: "1");
	CHECK(cudaSetDevice(0));
	CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
	for (int i = 1; i < argc; i++) {
		if (!strcmp(argv[i], "--nap"))
			naps = true;
		else if (argv[i][0] != '!')
			run_loop(argv[i]);
		else if (system(argv[i] + 1))
			errx(1, "%s failed", argv[i] + 1);
	}
	if (comm)
		leave();
	return 0;
}
