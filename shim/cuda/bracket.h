/* SPDX-License-Identifier: MIT */
/*
 * Tells when the job's compute waits for NCCL. Each call that could hold the compute stream up is
 * put between two events on that stream. Unlike a host function, an event does not stall it.
 */
#ifndef SHIM_CUDA_BRACKET_H
#define SHIM_CUDA_BRACKET_H

#include "shim/cuda/gpu.h"

struct bracket;

/* There are no brackets until both are known: NCCL's GPU, and the stream of the optimiser. */
void bracket_set_gpu(struct gpu *gpu);
void bracket_set_stream(CUstream stream);

bool is_compute_stream(CUstream stream);

/* Whether it has called NCCL or the optimiser. Another's wait does not hold the compute up. */
bool is_training_thread(void);

/* @queues if the call is NCCL's. May return NULL, which the other takes. */
struct bracket *bracket_open(bool queues);
void bracket_close(struct bracket **bracket);

/* Brackets the rest of the block, if @wanted. */
#define BRACKET(wanted, queues)                                                   \
	__attribute__((cleanup(bracket_close), unused)) struct bracket *bracket = \
		(wanted) ? bracket_open(queues) : NULL

#endif
