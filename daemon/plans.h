/* SPDX-License-Identifier: MIT */
/* Plans that the engine has loaded. Training steps repeat, so nearly every operation finds one. */
#ifndef DAEMON_PLANS_H
#define DAEMON_PLANS_H

#include "daemon/engine/engine.h"
#include "daemon/route.h"

/* Embedded in a library's plan. It lives until it is put, even if it leaves the cache. */
struct loaded_plan {
	/* Its maker's: */
	const struct emu_schedule *schedule;
	size_t bytes; /* that it takes, apart from that */

	const struct plan_maker *maker;
	uint64_t digest; /* of its situation and route */
	uint32_t id;	 /* in the engine */
	uint32_t users;
	struct emu_list node;
};

/* A library's plan begins with its struct loaded_plan. */
struct plan_maker {
	size_t size;
	int (*make)(struct loaded_plan *plan, const void *situation);
	void (*free)(struct loaded_plan *plan); /* what make() has allocated */
};

struct plans *plans_create(struct engine *engine);
void plans_destroy(struct plans *plans);

uint64_t digest_number(uint64_t digest, uint64_t number);
/* @size is a multiple of 8. */
uint64_t digest_bytes(uint64_t digest, const void *bytes, size_t size);

/* From the cache, or else made and loaded. Returns 0 or a negative errno. */
int plans_get(struct plans *plans, const struct plan_maker *maker, const void *situation,
	      uint64_t digest, const struct route *route, struct loaded_plan **plan);

/* @plan may be NULL. */
void plan_put(struct loaded_plan *plan);

#endif
