/* SPDX-License-Identifier: MIT */
/* Ends the run after --steps steps, counted as the report will count them. */
#ifndef DAEMON_STEP_LIMIT_H
#define DAEMON_STEP_LIMIT_H

#include "daemon/daemon.h"
#include "libemu/op.h"

/* With @steps 0 it never ends the run. NULL without memory. */
struct step_limit *step_limit_create(struct daemon *daemon, int64_t steps);
void step_limit_destroy(struct step_limit *limit);

void step_limit_saw_optimizer(struct step_limit *limit);
void step_limit_saw_update(struct step_limit *limit, uint64_t optimizer, int64_t time);
void step_limit_saw_op(struct step_limit *limit, const struct emu_op *op, uint32_t group);

/* The updates of the optimiser that has made the most, and the time between its last two or 0. */
int64_t step_limit_count(const struct step_limit *limit, int64_t *last_ns);

#endif
