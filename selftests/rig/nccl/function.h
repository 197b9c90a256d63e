/* SPDX-License-Identifier: MIT */
/* What a batch's function number stands for. The kernel's name does not say: any can run any. */
#ifndef SELFTESTS_RIG_NCCL_FUNCTION_H
#define SELFTESTS_RIG_NCCL_FUNCTION_H

#include "selftests/rig/nccl/pipe.h"
#include "selftests/rig/nccl/reduce.h"

/* In the order of NCCL's table. */
enum collective {
	ALL_GATHER,
	BROADCAST,
	ALL_GATHER_V,
	ALL_REDUCE,
	REDUCE,
	REDUCE_SCATTER,
	COLLECTIVES
};

enum algorithm {
	/* Needs NVLink or a switch that reduces. */
	UNPLAYABLE,
	RING,
	TREE,
	PAT,
};

struct function {
	enum collective collective;
	enum algorithm algorithm;
	enum protocol protocol;
	enum operation operation;
	enum type type;
};

void functions_load(void);
const struct function *function_find(unsigned int number);

#endif
