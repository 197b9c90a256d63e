/* SPDX-License-Identifier: MIT */
/* What the job's receives and broadcasts from peers give. */
#ifndef SHIM_NCCL_TRANSFER_H
#define SHIM_NCCL_TRANSFER_H

#include "shim/nccl/batch.h"

/* Queues the result of each, and keeps the sends that are left. Returns CUDA's error. */
int transfers_settle(struct task *tasks, size_t count);

#endif
