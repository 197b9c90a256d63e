/* SPDX-License-Identifier: MIT */
/* One thread's share of a fill. The kernel and its twin on the CPU are both just this. */
#ifndef SHIM_CUDA_PASS_H
#define SHIM_CUDA_PASS_H

#include "shim/cuda/arithmetic.h"

/* A chunk stays in registers only while every index into it is a constant. */
#ifdef __CUDACC__
#define UNROLLED _Pragma("unroll")
#elif defined(__SANITIZE_ADDRESS__)
#define UNROLLED /* which would take half a minute to compile */
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif

typedef uint32_t __attribute__((may_alias)) word_t;

struct __attribute__((aligned(CHUNK_BYTES), may_alias)) chunk {
	uint32_t words[CHUNK_BYTES / 4];
};

CPU_AND_GPU uint64_t element_get(const struct chunk *chunk, unsigned int width, unsigned int index)
{
	unsigned int word = index * width / 4;

	if (width == 8)
		return (uint64_t)chunk->words[word + 1] << 32 | chunk->words[word];
	return chunk->words[word] >> index * width % 4 * 8 & UINT32_MAX >> (32 - 8 * width);
}

/* Into a chunk that began as zeros. Bits beyond the width are dropped. */
CPU_AND_GPU void element_put(struct chunk *chunk, unsigned int width, unsigned int index,
			     uint64_t bits)
{
	unsigned int word = index * width / 4;

	if (width == 8)
		chunk->words[word + 1] = bits >> 32;
	if (width < 4)
		bits &= (1u << 8 * width) - 1;
	chunk->words[word] |= (uint32_t)bits << index * width % 4 * 8;
}

/* Reads @length bytes from @phase on, and round the end of the period. */
CPU_AND_GPU struct chunk chunk_load(const char *from, uint64_t period, uint64_t phase,
				    unsigned int length)
{
	bool whole = length == CHUNK_BYTES && period - phase >= CHUNK_BYTES;
	struct chunk chunk = {};

	if (whole && !((uintptr_t)(from + phase) % CHUNK_BYTES))
		return *(const struct chunk *)(from + phase);
	if (whole && !((uintptr_t)(from + phase) % 4)) {
		UNROLLED
		for (unsigned int i = 0; i < CHUNK_BYTES / 4; i++)
			chunk.words[i] = ((const word_t *)(from + phase))[i];
		return chunk;
	}
	UNROLLED
	for (unsigned int i = 0; i < CHUNK_BYTES; i++) {
		if (i < length)
			element_put(&chunk, 1, i, (uint8_t)from[phase]);
		phase = phase + 1 < period ? phase + 1 : 0;
	}
	return chunk;
}

CPU_AND_GPU void chunk_store(char *to, struct chunk chunk, unsigned int length)
{
	if (length == CHUNK_BYTES && !((uintptr_t)to % CHUNK_BYTES)) {
		*(struct chunk *)to = chunk;
		return;
	}
	UNROLLED
	for (unsigned int i = 0; i < CHUNK_BYTES; i++)
		if (i < length)
			to[i] = (char)element_get(&chunk, 1, i);
}

CPU_AND_GPU struct chunk compute_as(const struct fill *fill, struct chunk in, uint64_t offset,
				    enum fill_kind kind, enum number_format format,
				    unsigned int width)
{
	unsigned int count = CHUNK_BYTES / width;
	struct chunk out = {};

	UNROLLED
	for (unsigned int i = 0; i < count; i++) {
		uint64_t x = element_get(&in, width, i);

		if (kind == FILL_NOISE)
			x = number_noise(format, (uint32_t)(offset / width) + i);
		else if (kind == FILL_PRODUCT)
			x = product_of(format, x, fill->ranks);
		else if (kind == FILL_SCALED_SUM)
			x = sum_of(format, multiply(format, x, fill->scalar), fill->ranks);
		else
			x = sum_of(format, x, fill->ranks);
		element_put(&out, width, i, x);
	}
	return out;
}

/* This and the next turn the fill's fields into constants, once for a chunk. */
CPU_AND_GPU struct chunk compute_kind(const struct fill *fill, struct chunk in, uint64_t offset,
				      enum fill_kind kind)
{
	switch (fill->format) {
	case FLOAT8_E4M3:
		return compute_as(fill, in, offset, kind, FLOAT8_E4M3, 1);
	case FLOAT8_E5M2:
		return compute_as(fill, in, offset, kind, FLOAT8_E5M2, 1);
	case FLOAT16:
		return compute_as(fill, in, offset, kind, FLOAT16, 2);
	case BFLOAT16:
		return compute_as(fill, in, offset, kind, BFLOAT16, 2);
	case FLOAT32:
		return compute_as(fill, in, offset, kind, FLOAT32, 4);
	case FLOAT64:
		return compute_as(fill, in, offset, kind, FLOAT64, 8);
	default:
		break;
	}
	if (fill->width == 1)
		return compute_as(fill, in, offset, kind, NOT_FLOATING, 1);
	if (fill->width == 4)
		return compute_as(fill, in, offset, kind, NOT_FLOATING, 4);
	return compute_as(fill, in, offset, kind, NOT_FLOATING, 8);
}

CPU_AND_GPU struct chunk compute(const struct fill *fill, struct chunk in, uint64_t offset)
{
	switch (fill->kind) {
	case FILL_SUM:
		return compute_kind(fill, in, offset, FILL_SUM);
	case FILL_SCALED_SUM:
		return compute_kind(fill, in, offset, FILL_SCALED_SUM);
	case FILL_PRODUCT:
		return compute_kind(fill, in, offset, FILL_PRODUCT);
	case FILL_NOISE:
		return compute_kind(fill, in, offset, FILL_NOISE);
	default:
		return in;
	}
}

CPU_AND_GPU void fill_chunk(const struct fill *fill, uint64_t offset, uint64_t end, uint64_t phase)
{
	unsigned int length = (end < fill->size ? end : fill->size) - offset;
	struct chunk chunk = {};

	if (fill->kind != FILL_NOISE)
		chunk = chunk_load(fill->from, fill->period, phase, length);
	chunk_store(fill->to + offset, compute(fill, chunk, offset), length);
}

/* Division is slow on a GPU, and most fills have nothing to repeat. */
CPU_AND_GPU uint64_t phase_of(uint64_t offset, uint64_t period)
{
	return offset < period || !period ? offset : offset % period;
}

/* Chunks are cut where the result is aligned, so the first lacks @lead bytes. */
CPU_AND_GPU void fill_share(struct fill fill, uint64_t thread, uint64_t threads)
{
	unsigned int lead = (uintptr_t)fill.to % CHUNK_BYTES & -fill.width;
	uint64_t stride = threads * CHUNK_BYTES, phase_stride = phase_of(stride, fill.period);
	uint64_t end = (thread + 1) * CHUNK_BYTES - lead, offset = thread ? end - CHUNK_BYTES : 0;
	uint64_t phase = phase_of(offset, fill.period);
	uint64_t next_phase = phase_of(end + stride - CHUNK_BYTES, fill.period);

	if (fill.scalar_at) {
		struct chunk scalar = chunk_load(fill.scalar_at, fill.width, 0, fill.width);

		fill.scalar = element_get(&scalar, 8, 0);
	}
	while (offset < fill.size) {
		fill_chunk(&fill, offset, end, phase);
		end += stride;
		offset = end - CHUNK_BYTES;
		phase = next_phase;
		next_phase += phase_stride;
		if (next_phase >= fill.period)
			next_phase -= fill.period;
	}
}

#endif
