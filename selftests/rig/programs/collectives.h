/* SPDX-License-Identifier: MIT */
/* An ordinary NCCL program that runs the cases on its command line; see ../README.md. */
#ifndef SELFTESTS_RIG_PROGRAMS_COLLECTIVES_H
#define SELFTESTS_RIG_PROGRAMS_COLLECTIVES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <nccl.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* ncclRedOpCreatePreMulSum(), with FACTOR in host memory and in device memory. */
#define PREMUL ncclNumOps
#define PREMUL_DEVICE (ncclNumOps + 1)
#define FACTOR 2

enum action {
	ALL_REDUCE,
	ALL_GATHER,
	REDUCE_SCATTER,
	BROADCAST,
	REDUCE,
	ALL_TO_ALL,
	GATHER,
	SCATTER,
	SENDRECV,
	SEND,
	RECV,
	/* These act on the communicator. */
	SPLIT,
	SHRINK,
	FINALIZE,
	DESTROY,
	ABORT,
	ACTIONS
};

/* One call of NCCL's, and its buffers. */
struct call {
	enum action action;
	long bytes, type, operation, root, peer, shift, in_place;

	int rank, ranks;
	/* Elements in a block, and blocks in each buffer. */
	size_t count, input_blocks, output_blocks;
	char *memory[2], *input, *output;
	ncclRedOp_t handle;
	void *factor;
};

struct test_case {
	const char *text;
	struct call *calls;
	size_t call_count;
	long repeats, warmup, graph, queued, barrier, late_ms, stall_ms, only;
	long stride, block, reverse;
};

extern struct options {
	/* Given exactly when all ranks are real. */
	const char *id_file;
	bool distinct, unchecked, nonblocking;
	int ids;
} options;

void check_cuda(cudaError_t error, const char *call);
#define CUDA(call) check_cuda(call, #call)

/* cases.c */
void case_parse(struct test_case *test, const char *text);

/* values.c. @seed makes the data of each call and each repeat its own. */
size_t element_size(ncclDataType_t type);
void element_store(ncclDataType_t type, void *to, double value);
void buffers_allocate(struct call *call, int rank, int ranks);
void buffers_free(struct call *call);
void buffers_fill(const struct call *call, unsigned int seed);
/* Returns what is wrong, or NULL. */
const char *buffers_check(const struct call *call, unsigned int seed);

#endif
