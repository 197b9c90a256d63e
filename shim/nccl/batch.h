/* SPDX-License-Identifier: MIT */
/*
 * The results of a thread's calls from ncclGroupStart() to ncclGroupEnd(). They wait for the end,
 * as NCCL's operations do: only then must the inputs be queued, and are all the sends known.
 */
#ifndef SHIM_NCCL_BATCH_H
#define SHIM_NCCL_BATCH_H

#include "shim/nccl/call.h"

enum task_role {
	TASK_SHARE, /* on the shadow, before all else */
	TASK_FILL,
	TASK_SEND,
	TASK_RECEIVE,
	TASK_BROADCAST,
	TASK_AGREE, /* on the shadow, so that all take one rank's word for a peer's broadcast */
	TASK_OVERRIDE,
};

struct task {
	enum task_role role;
	struct call call;
	struct fill fill; /* of a TASK_FILL or TASK_OVERRIDE */
	bool matched;	  /* a receive of the batch has taken this send */
};

bool batch_is_open(void);

/* Outside a group, the task is a batch by itself and runs at once. */
ncclResult_t batch_add(struct task task);

#endif
