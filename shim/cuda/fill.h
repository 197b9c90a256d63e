/* SPDX-License-Identifier: MIT */
/* The one argument of the kernel that writes results. */
#ifndef SHIM_CUDA_FILL_H
#define SHIM_CUDA_FILL_H

#include "shim/values/number.h"

#define FILL_KERNEL "trainemu_fill"

/* What a thread moves at once. */
#define CHUNK_BYTES 16

enum fill_kind {
	FILL_COPY,	 /* x */
	FILL_SUM,	 /* N x */
	FILL_SCALED_SUM, /* N (s x) */
	FILL_PRODUCT,	 /* x to the power of N */
	FILL_NOISE,	 /* zeros, unless the format is a floating one */
};

/*
 * Writes @size bytes at @to, from the @period bytes at @from, cut or repeated. These may lie within
 * the result, at the place that they map to; a reduction then has no other place.
 */
struct fill {
	char *to;
	const char *from;
	uint64_t size, period;
	uint64_t scalar;       /* the bits of s... */
	const char *scalar_at; /* ...unless they are here when the kernel runs */
	enum fill_kind kind;
	enum number_format format;
	uint32_t width; /* of an element */
	uint32_t ranks;
};

CPU_AND_GPU bool fill_is_needed(const struct fill *fill)
{
	return fill->size &&
	       (fill->kind != FILL_COPY || fill->from != fill->to || fill->size > fill->period);
}

/* A GPU that cannot run PTX, as the tests' one, calls this in the kernel's place. */
void trainemu_fill_on_cpu(void *argument);

#endif
