// SPDX-License-Identifier: MIT
#include "selftests/rig/nccl/reduce.h"

#include <string.h>

#include "selftests/rig/floats.h"
#include "selftests/rig/rig.h"

/* Makes a copy of a loop for each constant that it is called with. */
#define SPECIALISED static inline __attribute__((always_inline))

size_t type_size(enum type type)
{
	static const uint8_t sizes[TYPES] = { 1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1 };

	return sizes[type];
}

SPECIALISED uint64_t load_bits(const char *from, size_t size)
{
	uint64_t bits = 0;

	memcpy(&bits, from, size);
	return bits;
}

/* @stride is 0 to combine every element with the same one. */
SPECIALISED void combine_integers(size_t size, enum operation operation, uint64_t mask, char *data,
				  const char *other, size_t stride, size_t count)
{
	for (; count--; data += size, other += stride) {
		uint64_t a = load_bits(data, size), b = load_bits(other, size);

		if (operation == MIN_OR_MAX)
			a = (a ^ mask) < (b ^ mask) ? a : b;
		else
			a = operation == PRODUCT ? a * b : a + b;
		memcpy(data, &a, size);
	}
}

SPECIALISED struct format format_of(enum type type)
{
	return type == HALF ? FLOAT16 : type == BFLOAT ? BFLOAT16 : type == FP8_E4M3 ? E4M3 : E5M2;
}

SPECIALISED double load_real(enum type type, const char *from)
{
	double value;

	if (type == FLOAT)
		return (union float_bits){ .bits = load_bits(from, sizeof(float)) }.value;
	if (type != DOUBLE)
		return format_decode(format_of(type), load_bits(from, type_size(type)));
	memcpy(&value, from, sizeof(value));
	return value;
}

SPECIALISED void store_real(enum type type, char *to, double value)
{
	uint32_t bits = (union float_bits){ value }.bits;

	if (type != FLOAT && type != DOUBLE)
		bits = format_encode(format_of(type), value);
	memcpy(to, type == DOUBLE ? (void *)&value : (void *)&bits, type_size(type));
}

SPECIALISED void combine_reals(enum type type, enum operation operation, bool maximum, char *data,
			       const char *other, size_t stride, size_t count)
{
	for (; count--; data += type_size(type), other += stride) {
		double a = load_real(type, data), b = load_real(type, other);

		if (operation == MIN_OR_MAX)
			a = isnan(b) || (maximum ? a > b : a < b) ? a : b;
		else
			a = operation == PRODUCT ? a * b : a + b;
		store_real(type, data, a);
	}
}

static void combine(const struct reduction *reduction, enum operation operation, void *data,
		    const void *other, size_t stride, size_t bytes)
{
	size_t size = type_size(reduction->type), count = bytes / size;
	uint64_t mask = reduction->argument;

	if (reduction->type == FLOAT)
		combine_reals(FLOAT, operation, mask & 1, data, other, stride, count);
	else if (reduction->type == BFLOAT)
		combine_reals(BFLOAT, operation, mask & 1, data, other, stride, count);
	else if (reduction->type >= HALF)
		combine_reals(reduction->type, operation, mask & 1, data, other, stride, count);
	else
		combine_integers(size, operation, mask, data, other, stride, count);
}

void reduce_begin(const struct reduction *reduction, void *data, size_t bytes)
{
	if (reduction->operation == SCALED_SUM)
		combine(reduction, PRODUCT, data, &reduction->argument, 0, bytes);
}

static void add_floats(float *restrict data, const float *restrict other, size_t count)
{
	for (size_t i = 0; i < count; i++)
		data[i] += other[i];
}

void reduce(const struct reduction *reduction, void *data, const void *other, size_t bytes)
{
	enum operation operation = reduction->operation;

	/* What timings are taken with. */
	if (reduction->type == FLOAT && operation != PRODUCT && operation != MIN_OR_MAX)
		add_floats(data, other, bytes / sizeof(float));
	else
		combine(reduction, operation, data, other, type_size(reduction->type), bytes);
}

void reduce_end(const struct reduction *reduction, void *data, size_t bytes)
{
	size_t size = type_size(reduction->type);
	uint64_t divisor = reduction->argument >> 1, all = UINT64_MAX >> (64 - 8 * size);

	if (reduction->operation != DIVIDED_SUM)
		return;
	for (char *at = data; at < (char *)data + bytes; at += size) {
		uint64_t value = load_bits(at, size);
		bool negative = reduction->argument & 1 && value > all / 2;

		value = negative ? -((-value & all) / divisor) : value / divisor;
		memcpy(at, &value, size);
	}
}
