/* SPDX-License-Identifier: MIT */
/* Compiles an operation into the schedule that plays the other ranks' part in it. */
#ifndef LIBEMU_GLOO_PLAN_H
#define LIBEMU_GLOO_PLAN_H

#include "libemu/core/schedule.h"
#include "libemu/gloo/situation.h"

/* How much of a situation an operation's plan depends on. */
enum emu_plan_kind {
	/* All ranks move in step, so the last to start sets the origin, and lags are not needed. */
	EMU_PLAN_IN_STEP,
	EMU_PLAN_LAGS,
	EMU_PLAN_SIMULATED, /* lags and leftovers */
};

struct emu_plan {
	enum emu_plan_kind kind;
	struct emu_schedule schedule;
	struct emu_outcome outcome;
	bool ends_with_send; /* so a socket buffer decides when the real rank returns, not a peer */
	int error;
};

enum emu_plan_kind emu_gloo_plan_kind(const struct emu_op *op);

/* Returns 0 or a negative errno; -E2BIG if no engine could hold the schedule. */
int emu_gloo_plan(const struct emu_situation *situation, struct emu_plan *plan);
void emu_plan_free(struct emu_plan *plan);

#endif
