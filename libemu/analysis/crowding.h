/* SPDX-License-Identifier: MIT */
/* How much of a run's steady steps its threads lost to other work on the host. */
#ifndef LIBEMU_ANALYSIS_CROWDING_H
#define LIBEMU_ANALYSIS_CROWDING_H

#include "libemu/analysis/steps.h"

/* Shares of the time. */
struct emu_crowd_effect {
	double queued; /* behind other processes */
	double stolen; /* by a hypervisor */
	bool known;    /* or else the record does not tell, and those are 0 */
};

struct emu_crowd_effect emu_crowd_effect(const struct emu_record *record,
					 const struct emu_steps *steps);

#endif
