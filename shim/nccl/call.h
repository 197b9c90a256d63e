/* SPDX-License-Identifier: MIT */
/*
 * The job's calls for operations. The shim queues each result ahead of NCCL's own kernel, whose
 * output goes to a sink: NCCL never touches the true one, so nothing has to wait for it to finish.
 */
#ifndef SHIM_NCCL_CALL_H
#define SHIM_NCCL_CALL_H

#include "shim/cuda/gpu.h"
#include "shim/nccl/communicator.h"

struct call {
	enum emu_op_kind kind;
	const void *in;
	void *out;
	size_t count;
	ncclDataType_t type;
	ncclRedOp_t op;
	int root; /* or the other end of a send or receive */
	ncclComm_t comm;
	cudaStream_t stream;

	/* Set by call_prepare(): */
	struct communicator *communicator;
	struct gpu *gpu;
	size_t bytes; /* of @count elements */

	/* What the shadow leaves in the output. It then stands in for the input. */
	struct shared {
		const void *memory;
		size_t bytes;
		uint32_t ranks; /* whose contributions it has; 0 if the shadow has no part */
	} shared;
};

/* Returns false for a call that has no peers or that NCCL will object to. It is left alone. */
bool call_prepare(struct call *call);

/* NULL after an error. */
struct gpu *call_gpu(const struct call *call);

/* For a send or receive, whether the real rank is also its other end. */
static inline bool is_root(const struct call *call)
{
	return (uint32_t)call->root == call->communicator->rank;
}

/* Of the call's type, for @size bytes of its output. */
struct fill call_fill(const struct call *call, enum fill_kind kind, size_t size);
enum invention call_noise(const struct call *call);

bool type_is_floating(ncclDataType_t type);

#endif
