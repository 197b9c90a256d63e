/* SPDX-License-Identifier: MIT */
/* Floating-point formats as bits, in the C that CUDA C++ also accepts. */
#ifndef SHIM_VALUES_NUMBER_H
#define SHIM_VALUES_NUMBER_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Always inlined, so that a constant format leaves only its own instructions. */
#ifdef __CUDACC__
#define CPU_AND_GPU static __device__ __forceinline__
#else
#define CPU_AND_GPU static inline __attribute__((always_inline, unused))
#endif

enum number_format {
	NOT_FLOATING,
	FLOAT8_E4M3,
	FLOAT8_E5M2,
	FLOAT16,
	BFLOAT16,
	FLOAT32,
	FLOAT64,
	NUMBER_FORMATS,
};

CPU_AND_GPU unsigned int number_width(enum number_format format)
{
	switch (format) {
	case FLOAT16:
	case BFLOAT16:
		return 2;
	case FLOAT32:
		return 4;
	case FLOAT64:
		return 8;
	default:
		return 1;
	}
}

CPU_AND_GPU unsigned int fraction_bits(enum number_format format)
{
	switch (format) {
	case FLOAT8_E4M3:
		return 3;
	case FLOAT8_E5M2:
		return 2;
	case FLOAT16:
		return 10;
	case BFLOAT16:
		return 7;
	case FLOAT32:
		return 23;
	default:
		return 52;
	}
}

CPU_AND_GPU unsigned int sign_position(enum number_format format)
{
	return 8 * number_width(format) - 1;
}

CPU_AND_GPU unsigned int exponent_bias(enum number_format format)
{
	return (1u << (sign_position(format) - fraction_bits(format) - 1)) - 1;
}

/* The same in every run, with either sign and magnitudes from 1/16 to 1. */
CPU_AND_GPU uint64_t number_noise(enum number_format format, uint32_t index)
{
	uint32_t random = (index + 1) * 0x9e3779b1u;
	uint64_t fraction;

	if (format == NOT_FLOATING)
		return 0;
	random = (random ^ random >> 15) * 0x85ebca6bu;
	random ^= random >> 13;
	fraction = ((uint64_t)random << 32 | random) >> (64 - fraction_bits(format));
	return (uint64_t)(random & 1) << sign_position(format) |
	       (uint64_t)(exponent_bias(format) - 1 - (random >> 1 & 3)) << fraction_bits(format) |
	       fraction;
}

#endif
