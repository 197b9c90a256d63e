/* SPDX-License-Identifier: MIT */
/* Plays a schedule to a modelled rank, through the engines' own stepper, in virtual time. */
#ifndef LIBEMU_GLOO_REHEARSE_H
#define LIBEMU_GLOO_REHEARSE_H

#include "libemu/core/stepper.h"
#include "libemu/gloo/situation.h"

struct emu_rehearsal {
	int64_t end_ns; /* when the rank returns, if its socket buffers take whatever it sends */
	struct emu_run_stats stats;
};

/* Returns 0 or a negative errno; -EDEADLK if the schedule does not fit the operation. */
int emu_gloo_rehearse(const struct emu_situation *situation, const struct emu_schedule *schedule,
		      struct emu_rehearsal *result);

#endif
