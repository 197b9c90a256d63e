/* SPDX-License-Identifier: MIT */
/* Plans that the engine has loaded. Training steps repeat, so nearly every operation finds one. */
#ifndef DAEMON_PLANS_H
#define DAEMON_PLANS_H

#include "daemon/engine/engine.h"

/* Embedded in a library's plan. It lives until it is put, even if it leaves the cache. */
struct loaded_plan {
	uint64_t digest; /* of its situation */
	size_t bytes;	 /* that it takes, apart from its schedule */
	void (*destroy)(struct loaded_plan *plan);

	uint32_t id; /* in the engine */
	uint32_t users;
	struct emu_list node;
};

struct plans *plans_create(struct engine *engine);
void plans_destroy(struct plans *plans);

uint64_t digest_number(uint64_t digest, uint64_t number);
/* @size is a multiple of 8. */
uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);
uint64_t digest_link(uint64_t digest, const struct emu_link_settings *link);

/* NULL if there is none. */
struct loaded_plan *plans_get(struct plans *plans, uint64_t digest);
/* The caller has set the first three members. Returns 0, or destroys it and returns an errno. */
int plans_add(struct plans *plans, struct loaded_plan *plan, const struct emu_schedule *schedule);
/* @plan may be NULL. */
void plan_put(struct loaded_plan *plan);

#endif
