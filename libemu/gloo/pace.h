/* SPDX-License-Identifier: MIT */
/*
 * Peers keep the real rank's pace: each leaves the same gap after its previous operation as the
 * real rank did. So a peer that returned later starts the next one later, until an operation that
 * all take in step has made the real rank wait for it.
 */
#ifndef LIBEMU_GLOO_PACE_H
#define LIBEMU_GLOO_PACE_H

#include "libemu/config.h"
#include "libemu/gloo/plan.h"

struct emu_pace;

/* One operation of the real rank, on its clock. */
struct emu_call {
	struct emu_op op;
	uint32_t group;
	const uint32_t *members; /* the global rank of each of the group's */
	int64_t issue, start;
	int64_t origin; /* of the schedule's times; set by emu_pace_start() */
	int64_t lag;	/* from @start until the last peer starts; likewise */
	struct emu_share share;
	int64_t delay;	 /* of all peers, beyond what their pace gives */
	int64_t arrival; /* before which they do not start; or 0 */
	int64_t posted; /* when the other end of a send or receive does that; 0 to go by its pace */
};

/* NULL without memory. @config must outlive it. */
struct emu_pace *emu_pace_create(const struct emu_config *config);
void emu_pace_destroy(struct emu_pace *pace);

/* Fills in the situation's operation, paths, lags, leftovers and gap, until the next call. */
void emu_pace_start(struct emu_pace *pace, struct emu_call *call, struct emu_situation *situation);

/* The real rank returned at @end. Returns 0 or -ENOMEM. */
int emu_pace_end(struct emu_pace *pace, const struct emu_call *call, const struct emu_plan *plan,
		 int64_t end);

/* The thread that issues operations was blocked on one until @end. */
void emu_pace_waited(struct emu_pace *pace, int64_t end);

#endif
