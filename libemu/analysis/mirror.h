/* SPDX-License-Identifier: MIT */
/* Where peers that mirror the real rank mislead. */
#ifndef LIBEMU_ANALYSIS_MIRROR_H
#define LIBEMU_ANALYSIS_MIRROR_H

#include "libemu/analysis/steps.h"

/* Returns 0 or -ENOMEM. */
int emu_mirror_judge(const struct emu_record *record, const struct emu_steps *steps,
		     struct emu_notes *warnings);

#endif
