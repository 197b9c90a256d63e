/* SPDX-License-Identifier: MIT */
/*
 * A communicator with peers and several real ranks has a shadow: a true one of just those ranks. An
 * operation runs there first, which gives the values and waits for the last of them to come.
 */
#ifndef SHIM_NCCL_SHADOW_H
#define SHIM_NCCL_SHADOW_H

#include "shim/nccl/batch.h"

struct shadow {
	struct shadow *next;
	uint32_t number;       /* of its communicator */
	uint32_t first, ranks; /* the real ones among that one's */
	ncclComm_t handle;
};

/* Both wait for the other real @members. The first gives all of them one true id. */
void shadow_share_id(const uint64_t *members, uint32_t ranks, ncclUniqueId *id);
void shadow_make(uint32_t number, const uint64_t *members, uint32_t ranks);

/* NULL if the communicator has none. */
const struct shadow *shadow_find(uint32_t number);

/* Whether the call has a part to run there. If so, it sets what that will leave in the output. */
bool shadow_takes(struct call *call);

/* Queues the tasks that have @role. */
ncclResult_t shadow_run(const struct task *tasks, size_t count, enum task_role role);

#endif
