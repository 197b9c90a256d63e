/* SPDX-License-Identifier: MIT */
/*
 * The reduction of N equal values, on their bits. The kernel and its twin on the CPU both compile
 * this, and it leaves no rounding to a library, so they agree in all but the payload of a NaN.
 * Integers wrap, which makes their sign irrelevant.
 */
#ifndef SHIM_CUDA_ARITHMETIC_H
#define SHIM_CUDA_ARITHMETIC_H

#include "shim/cuda/fill.h"

#define FLOAT_FRACTION_BITS 23
#define FLOAT_BIAS 127
#define FLOAT_SIGN 0x80000000u
#define FLOAT_INFINITY 0x7f800000u

#define DEFINE_CAST(name, from_type, to_type)           \
	CPU_AND_GPU to_type name(from_type value)       \
	{                                               \
		to_type result;                         \
                                                        \
		memcpy(&result, &value, sizeof(value)); \
		return result;                          \
	}

DEFINE_CAST(as_float, uint32_t, float)
DEFINE_CAST(float_bits, float, uint32_t)
DEFINE_CAST(as_double, uint64_t, double)
DEFINE_CAST(double_bits, double, uint64_t)

CPU_AND_GPU float power_of_two(unsigned int biased_exponent)
{
	return as_float(biased_exponent << FLOAT_FRACTION_BITS);
}

CPU_AND_GPU uint32_t magnitude_mask(enum number_format format)
{
	return (1u << sign_position(format)) - 1;
}

/* E4M3 has no infinity, and spends all but one of those codes on numbers. */
CPU_AND_GPU uint32_t largest_finite(enum number_format format)
{
	return magnitude_mask(format) - (format == FLOAT8_E4M3 ? 1 : 1u << fraction_bits(format));
}

/* Exact, for any format but FLOAT64. */
CPU_AND_GPU float widen(enum number_format format, uint32_t bits)
{
	unsigned int shift = FLOAT_FRACTION_BITS - fraction_bits(format);
	uint32_t magnitude = bits & magnitude_mask(format);
	uint32_t sign = bits >> sign_position(format) << 31;

	if (exponent_bias(format) == FLOAT_BIAS)
		return as_float(bits << shift);
	if (magnitude > largest_finite(format))
		return as_float(sign | FLOAT_INFINITY | magnitude << shift);
	return as_float(sign | magnitude << shift) *
	       power_of_two(2 * FLOAT_BIAS - exponent_bias(format));
}

/* To the nearest, and ties to even. The result may be beyond the format's range. */
CPU_AND_GPU uint32_t round_magnitude(enum number_format format, uint32_t magnitude)
{
	unsigned int shift = FLOAT_FRACTION_BITS - fraction_bits(format);
	unsigned int rebias = FLOAT_BIAS - exponent_bias(format);
	/* The last bit of this float is worth the format's least subnormal. */
	float anchor = power_of_two(rebias + 1 + shift);

	if (rebias && magnitude >> FLOAT_FRACTION_BITS <= rebias)
		return float_bits(as_float(magnitude) + anchor) - float_bits(anchor);
	magnitude -= rebias << FLOAT_FRACTION_BITS;
	return (magnitude + (1u << shift >> 1) - 1 + (magnitude >> shift & 1)) >> shift;
}

/* As in NCCL, eight bits saturate and sixteen overflow to infinity. */
CPU_AND_GPU uint32_t narrow(enum number_format format, float value)
{
	uint32_t bits = float_bits(value), magnitude = bits & ~FLOAT_SIGN, limit, rounded;

	if (format == FLOAT32)
		return bits;
	if (magnitude > FLOAT_INFINITY)
		return magnitude_mask(format);
	limit = largest_finite(format) + (number_width(format) > 1);
	rounded = round_magnitude(format, magnitude);
	return bits >> 31 << sign_position(format) | (rounded < limit ? rounded : limit);
}

#define DEFINE_POWER(name, type)                            \
	CPU_AND_GPU type name(type base, uint32_t exponent) \
	{                                                   \
		type result = 1;                            \
                                                            \
		for (; exponent; exponent >>= 1) {          \
			if (exponent & 1)                   \
				result *= base;             \
			base *= base;                       \
		}                                           \
		return result;                              \
	}

DEFINE_POWER(integer_power, uint64_t)
/* Squaring doubles the error each time, which a float could not afford. */
DEFINE_POWER(double_power, double)

CPU_AND_GPU uint64_t multiply(enum number_format format, uint64_t a, uint64_t b)
{
	if (format == NOT_FLOATING)
		return a * b;
	if (format == FLOAT64)
		return double_bits(as_double(a) * as_double(b));
	return narrow(format, widen(format, a) * widen(format, b));
}

/* N is not rounded to the format, in which it may have no place. */
CPU_AND_GPU uint64_t sum_of(enum number_format format, uint64_t x, uint32_t ranks)
{
	if (format == NOT_FLOATING)
		return x * ranks;
	if (format == FLOAT64)
		return double_bits(as_double(x) * ranks);
	return narrow(format, widen(format, x) * (float)ranks);
}

CPU_AND_GPU uint64_t product_of(enum number_format format, uint64_t x, uint32_t ranks)
{
	if (format == NOT_FLOATING)
		return integer_power(x, ranks);
	if (format == FLOAT64)
		return double_bits(double_power(as_double(x), ranks));
	return narrow(format, (float)double_power(widen(format, x), ranks));
}

#endif
