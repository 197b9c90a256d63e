/* SPDX-License-Identifier: MIT */
/*
 * Peers that compute more slowly than the real rank, or that lose a random time in each step. They
 * fall behind while the real rank computes, and catch up while it waits for them.
 */
#ifndef LIBEMU_STRAGGLERS_H
#define LIBEMU_STRAGGLERS_H

#include "libemu/collective.h"

/* Starts zeroed. Times are on the real rank's clock. */
struct emu_stragglers {
	int64_t mark;	 /* up to which the rest holds; 0 before the first operation */
	double computed; /* by the real rank, since a slow peer was last level with it */
	double excess;	 /* that peer's slowdown less 1, if an operation since then has met it */
	int64_t drawn;	 /* what is left of the step's random delay */
	bool drawn_met, steps;
	uint64_t draws;
};

/* A peer that has stalled for good, or died, is a year late. */
static inline bool emu_is_for_ever(int64_t lag)
{
	return lag > EMU_YEAR_NS / 2;
}

/* The longest of the peers' random delays in step number @step. */
int64_t emu_stragglers_draw(const struct emu_config *config, uint64_t step);

/* The mean time for which the real rank would wait for the last peer to come to a lone @op. */
int64_t emu_stragglers_mean_wait(const struct emu_config *config, const struct emu_op *op,
				 struct emu_placement placement);

/* When the peers come to an operation that the real rank came to at @time; 0 if none is late. */
int64_t emu_stragglers_arrive(struct emu_stragglers *stragglers, const struct emu_config *config,
			      const struct emu_op *op, const uint32_t *members, int64_t time);

void emu_stragglers_waited(struct emu_stragglers *stragglers, int64_t since, int64_t until);
void emu_stragglers_updated(struct emu_stragglers *stragglers, const struct emu_config *config);

#endif
