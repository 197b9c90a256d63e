/* SPDX-License-Identifier: MIT */
/* Gloo's plans, from the cache or else from libemu. */
#ifndef DAEMON_GLOO_PLAN_H
#define DAEMON_GLOO_PLAN_H

#include "daemon/plans.h"
#include "libemu/gloo/plan.h"

struct gloo_plan {
	struct loaded_plan loaded;
	struct emu_plan plan;
};

/* Returns 0 or a negative errno. */
int gloo_plan_get(struct plans *plans, const struct emu_situation *situation,
		  const struct route *route, struct gloo_plan **plan);

#endif
