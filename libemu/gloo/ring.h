/* SPDX-License-Identifier: MIT */
/*
 * How Gloo cuts up a reduction. Each rank owns a chunk of consecutive segments. In every step, rank
 * r receives a segment from r + 1 and sends one to r - 1, with two steps in flight. The last
 * segments may be short or empty, and empty ones are not sent.
 */
#ifndef LIBEMU_GLOO_RING_H
#define LIBEMU_GLOO_RING_H

#include "libemu/core/platform.h"
#include "libemu/op.h"

#define EMU_RING_WINDOW 2

struct emu_ring {
	int64_t bytes;
	int64_t length;	  /* of a full segment */
	int64_t segments; /* of which the first @filled are not empty */
	int64_t filled;
	int64_t per_chunk;
	int64_t phases; /* the window drains after each */
	int64_t phase_steps;
};

/* For an all-reduce or a reduce of at least one byte. */
struct emu_ring emu_ring_of(const struct emu_op *op);

/* The segments of a rank's step 0. Each later step takes the next, counting on across phases. */
static inline int64_t emu_ring_first_sent(const struct emu_ring *ring, int64_t rank)
{
	return (rank + 1) * ring->per_chunk % ring->segments;
}

static inline int64_t emu_ring_first_received(const struct emu_ring *ring, int64_t rank)
{
	return emu_ring_first_sent(ring, rank + 1);
}

int64_t emu_ring_segment_bytes(const struct emu_ring *ring, int64_t segment);
int64_t emu_ring_chunk_bytes(const struct emu_ring *ring, int64_t rank);

/* How many of @count segments from @first on, round the ring, are not empty. */
int64_t emu_ring_messages(const struct emu_ring *ring, int64_t first, int64_t count);

#endif
