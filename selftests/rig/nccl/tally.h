/* SPDX-License-Identifier: MIT */
/* Counts the kernels' messages, to compare with what the other end believes. */
#ifndef SELFTESTS_RIG_NCCL_TALLY_H
#define SELFTESTS_RIG_NCCL_TALLY_H

#include <stdint.h>

enum tally_direction {
	TALLY_AWAITED,
	TALLY_SENT,
	TALLY_DIRECTIONS
};

struct tally {
	uint64_t messages;
	/* As on the wire, without the length that precedes each. */
	uint64_t bytes;
	/* The sum of bytes * (step + 1), where step is the connection's before the message. */
	uint64_t weighted;
};

void tally_count(enum tally_direction direction, uint64_t bytes, uint64_t step);

/* The totals so far. A program finds this with dlsym(). */
void rig_tally(struct tally tallies[TALLY_DIRECTIONS]);

#endif
