/* SPDX-License-Identifier: MIT */
/* Plans that the engine has loaded. Training steps repeat, so nearly every operation finds one. */
#ifndef DAEMON_GLOO_PLANS_H
#define DAEMON_GLOO_PLANS_H

#include "daemon/engine/engine.h"
#include "libemu/gloo/plan.h"

struct loaded_plan {
	struct emu_plan plan;
	uint32_t id; /* in the engine */
	uint32_t users;
	struct emu_list node;
	struct emu_op op;
	uint64_t digest; /* of the rest of its situation */
	size_t bytes;
};

struct plans *plans_create(struct engine *engine);
void plans_destroy(struct plans *plans);

/* Returns 0 or a negative errno. The plan lives until it is put, even if it leaves the cache. */
int plans_get(struct plans *plans, const struct emu_situation *situation,
	      struct loaded_plan **plan);
void plan_put(struct loaded_plan *plan);

#endif
