/* SPDX-License-Identifier: MIT */
/* The job's NCCL communicators that have peers. */
#ifndef SHIM_NCCL_COMMUNICATOR_H
#define SHIM_NCCL_COMMUNICATOR_H

#include "libemu/core/list.h"
#include "shim/announce.h"
#include "shim/nccl/abi.h"

struct communicator {
	uint32_t number; /* in announcements */
	uint32_t ranks, rank;
	ncclComm_t handle;
	const struct shadow *shadow;
	struct emu_list node;
	_Atomic uint32_t invented[EMU_OP_KINDS]; /* as last announced */
	_Atomic uint64_t kernels, tasks;	 /* that have been announced */
	_Atomic bool captured;			 /* the latest call was */
	_Atomic bool miscounted;
	_Atomic uint64_t started; /* the task that was last said to have begun */
	_Atomic int64_t aborted;  /* when the job gave it up, or 0 */
	uint32_t partners;	  /* the bits that are set below */
	uint8_t directions[];	  /* by peer, of sends and receives so far */
};

/* NCCL is initialising the one whose record has this @address. NULL if it has no peers. */
struct communicator *communicator_begin(const void *address, uint32_t ranks, uint32_t rank);
void communicator_end(struct communicator *communicator);

/*
 * NULL without a cluster, for a communicator of one rank, and for a handle that is not valid. It
 * lives until the job destroys or aborts the communicator.
 */
struct communicator *communicator_find(ncclComm_t comm);

/* Whether the job had aborted the one with this @number by @time. */
bool communicator_was_aborted(uint32_t number, int64_t time);

/* Tells the report where the results of operations of this kind come from. */
void communicator_invented(struct communicator *communicator, enum emu_op_kind kind,
			   enum invention invention);

/* Tells the daemon how many connections to expect, before NCCL makes them for such a call. */
void communicator_meets(struct communicator *communicator, enum emu_op_kind kind, uint32_t root);

#endif
