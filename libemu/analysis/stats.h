/* SPDX-License-Identifier: MIT */
#ifndef LIBEMU_ANALYSIS_STATS_H
#define LIBEMU_ANALYSIS_STATS_H

#include <stddef.h>

struct emu_stats {
	double median, mean, min, max;
	double p10, p90;	       /* interpolated between neighbours */
	double middle_min, middle_max; /* the first and last value of the middle half */
	double stdev;		       /* of a sample */
};

/* Sorts @values. All is 0 if there are none. */
struct emu_stats emu_stats_of(double *values, size_t n);

/* The median alone, without a whole sort. It reorders @values, of which there must be some. */
double emu_median_of(double *values, size_t n);

#endif
