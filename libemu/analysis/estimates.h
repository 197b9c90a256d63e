/* SPDX-License-Identifier: MIT */
/* What each remedy would make of a recorded step. */
#ifndef LIBEMU_ANALYSIS_ESTIMATES_H
#define LIBEMU_ANALYSIS_ESTIMATES_H

#include "libemu/analysis/analysis.h"

/* Needs all else in @analysis. @replay is NULL for a trace. Returns 0 or -ENOMEM. */
int emu_estimate_remedies(const struct emu_record *record, struct emu_replay *replay,
			  struct emu_analysis *analysis);

#endif
