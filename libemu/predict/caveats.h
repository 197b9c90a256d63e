/* SPDX-License-Identifier: MIT */
/* Where a prediction goes beyond what has been compared with real runs. */
#ifndef LIBEMU_PREDICT_CAVEATS_H
#define LIBEMU_PREDICT_CAVEATS_H

#include "libemu/analysis/notes.h"
#include "libemu/predict/strategy.h"

/* Those that are beyond the validated range are untrusted notes. Returns 0 or -ENOMEM. */
int emu_find_caveats(const struct emu_job *job, const struct emu_strategy *strategy, double memory,
		     struct emu_notes *notes);

#endif
