/* SPDX-License-Identifier: MIT */
/* The job's NCCL communicators that have peers. */
#ifndef SHIM_NCCL_COMMUNICATOR_H
#define SHIM_NCCL_COMMUNICATOR_H

#include "shim/announce.h"
#include "shim/nccl/abi.h"

struct communicator {
	uint32_t number; /* in announcements */
	uint32_t ranks, rank;
};

/*
 * NULL without a cluster, for a communicator of one rank, and for a handle that is not valid. It
 * lives until the job destroys or aborts the communicator.
 */
struct communicator *communicator_find(ncclComm_t comm);

/* Tells the report where the results of operations of this kind come from. */
void communicator_invented(struct communicator *communicator, enum emu_op_kind kind,
			   enum invention invention);

#endif
