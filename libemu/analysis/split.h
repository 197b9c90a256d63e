/* SPDX-License-Identifier: MIT */
/* Where a step's time goes. */
#ifndef LIBEMU_ANALYSIS_SPLIT_H
#define LIBEMU_ANALYSIS_SPLIT_H

#include "libemu/analysis/steps.h"

struct emu_split {
	double compute;	   /* neither of the others, so it includes loading data and sleeping */
	double overlapped; /* an operation is in flight, and the job does not wait */
	double exposed;	   /* the job waits */
};

/*
 * Fills in each step's parts, and gives @typical parts that add up to the median steady step.
 * Returns 0 or -ENOMEM.
 */
int emu_split_steps(const struct emu_record *record, struct emu_steps *steps,
		    struct emu_split *typical);

#endif
