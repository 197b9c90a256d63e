/* SPDX-License-Identifier: MIT */
/* What Gloo's operations and NCCL's kernels have in common: a schedule that runs in the engine. */
#ifndef DAEMON_RUN_H
#define DAEMON_RUN_H

#include "daemon/group.h"
#include "daemon/plans.h"

/* Why an operation cannot be played: EMU_MAX_LENGTH and EMU_MAX_FRAMES. */
#define TOO_LARGE "the limit is 1 TiB; split the tensor"
#define TOO_MANY_MESSAGES "the limit is 16,777,216 messages each way, and fewer if they are unalike"

struct run {
	/* It must not call the engine. */
	void (*finished)(struct run *run, const struct emu_run_stats *stats);
	struct group *moving; /* its own, unless it waits for a peer that will never come */
};

/* An operation that the real rank has not returned from. */
struct operation_status {
	struct emu_op op;
	uint32_t group;
	int64_t age_ns;
	char cause[160]; /* what it waits for */
};

/* Takes the engine's events. */
void runs_init(struct daemon *daemon);

/* Ignores the cookie in @start. These return 0 or a negative errno. */
int run_start(struct daemon *daemon, struct run *run, struct group *group,
	      const struct loaded_plan *plan, struct emu_start start);
int run_query(struct daemon *daemon, const struct run *run, const struct group *group,
	      struct emu_run_state *state);

/* Fills in the cause, for an operation whose peers begin @lag after it. */
void blame_lag(struct operation_status *status, int64_t lag);

/* The watchdog's word on an operation that has lasted too long. */
void say_status(struct daemon *daemon, const struct operation_status *status);

#endif
