// SPDX-License-Identifier: MIT
#include "libemu/gloo/ring.h"

#define MAX_SEGMENT (1 << 20)

static int64_t round_up(int64_t value, int64_t unit)
{
	return emu_div_up(value, unit) * unit;
}

struct emu_ring emu_ring_of(const struct emu_op *op)
{
	int64_t ranks = op->ranks, width = (int64_t)op->width, bytes = (int64_t)op->bytes;
	int64_t cap = emu_max(MAX_SEGMENT / width, 1) * width, least = EMU_RING_WINDOW * ranks;
	struct emu_ring ring = { .bytes = bytes };

	if (op->kind == EMU_OP_ALL_REDUCE) {
		ring.segments = round_up(emu_max(emu_div_up(bytes, cap), least), ranks);
		ring.length = round_up(emu_div_up(bytes, ring.segments), width);
		ring.phases = 2;
		ring.phase_steps = ring.segments - ring.segments / ranks;
	} else {
		ring.length = round_up(emu_min(emu_div_up(bytes, least), cap), width);
		ring.segments = round_up(emu_max(emu_div_up(bytes, ring.length), least), ranks);
		ring.phases = 1;
		ring.phase_steps = ring.segments - EMU_RING_WINDOW;
	}
	ring.per_chunk = ring.segments / ranks;
	ring.filled = emu_div_up(bytes, ring.length);
	return ring;
}

static int64_t piece_bytes(const struct emu_ring *ring, int64_t index, int64_t length)
{
	return emu_max(emu_min(length, ring->bytes - index * length), 0);
}

int64_t emu_ring_segment_bytes(const struct emu_ring *ring, int64_t segment)
{
	return piece_bytes(ring, segment % ring->segments, ring->length);
}

int64_t emu_ring_chunk_bytes(const struct emu_ring *ring, int64_t rank)
{
	return piece_bytes(ring, rank, ring->per_chunk * ring->length);
}

static int64_t filled_before(const struct emu_ring *ring, int64_t segment)
{
	return segment / ring->segments * ring->filled +
	       emu_min(segment % ring->segments, ring->filled);
}

int64_t emu_ring_messages(const struct emu_ring *ring, int64_t first, int64_t count)
{
	return filled_before(ring, first + count) - filled_before(ring, first);
}
