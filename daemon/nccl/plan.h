/* SPDX-License-Identifier: MIT */
/* NCCL's plans, from the cache or else from libemu. */
#ifndef DAEMON_NCCL_PLAN_H
#define DAEMON_NCCL_PLAN_H

#include "daemon/plans.h"
#include "libemu/nccl/plan.h"

struct nccl_plan {
	struct loaded_plan loaded;
	struct emu_nccl_plan plan;
};

/* Returns 0 or a negative errno. */
int nccl_plan_get(struct plans *plans, const struct emu_nccl_situation *situation,
		  const struct route *route, struct nccl_plan **plan);

#endif
