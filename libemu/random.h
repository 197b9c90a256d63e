/* SPDX-License-Identifier: MIT */
/* Numbers that look random, and are the same for the same input. */
#ifndef LIBEMU_RANDOM_H
#define LIBEMU_RANDOM_H

#include <stdint.h>

/* SplitMix64's last step. */
static inline uint64_t emu_scramble(uint64_t number)
{
	number += 0x9e3779b97f4a7c15;
	number = (number ^ number >> 30) * 0xbf58476d1ce4e5b9;
	number = (number ^ number >> 27) * 0x94d049bb133111eb;
	return number ^ number >> 31;
}

/* Between 0 and 1, and neither of them. */
static inline double emu_uniform(uint64_t seed, uint64_t index)
{
	return ((emu_scramble(emu_scramble(seed) + index) >> 12) + 0.5) * 0x1p-52;
}

#endif
