/* SPDX-License-Identifier: MIT */
/* The floating-point formats that C lacks. */
#ifndef SELFTESTS_RIG_FLOATS_H
#define SELFTESTS_RIG_FLOATS_H

#include <math.h>
#include <stdint.h>

struct format {
	int exponent_bits, mantissa_bits;
	/* Codes, without the sign: the largest number, what an overflow gives, and a NaN. */
	uint32_t largest, overflow, nan;
};

/* NCCL's 8-bit arithmetic saturates. E4M3 has no infinity. */
#define FLOAT16 ((struct format){ 5, 10, 0x7bff, 0x7c00, 0x7fff })
#define BFLOAT16 ((struct format){ 8, 7, 0x7f7f, 0x7f80, 0x7fff })
#define E4M3 ((struct format){ 4, 3, 0x7e, 0x7e, 0x7f })
#define E5M2 ((struct format){ 5, 2, 0x7b, 0x7b, 0x7f })

union float_bits {
	float value;
	uint32_t bits;
};

/* A code shifted into a float's place is the right number, but for this factor. */
static inline float format_scale(struct format format)
{
	return (union float_bits){ .bits = (255U - (1 << (format.exponent_bits - 1))) << 23 }.value;
}

static inline float format_decode(struct format format, uint32_t code)
{
	uint32_t sign = 1U << (format.exponent_bits + format.mantissa_bits);
	uint32_t magnitude = code & (sign - 1);
	union float_bits shifted = { .bits = magnitude << (23 - format.mantissa_bits) };
	float value = shifted.value * format_scale(format);

	if (magnitude > format.largest)
		value = magnitude == format.largest + 1 && magnitude != format.nan ? INFINITY : NAN;
	return code & sign ? -value : value;
}

/* Rounds to the nearest, ties to even. */
static inline uint32_t format_encode(struct format format, float value)
{
	uint32_t bits = (union float_bits){ fabsf(value) / format_scale(format) }.bits;
	int shift = 23 - format.mantissa_bits;
	uint32_t code = (bits + (1U << (shift - 1)) - 1 + (bits >> shift & 1)) >> shift;

	if (isnan(value))
		return format.nan;
	if (code > format.largest)
		code = format.overflow;
	return code | (uint32_t) !!signbit(value) << (format.exponent_bits + format.mantissa_bits);
}

#endif
