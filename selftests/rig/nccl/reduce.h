/* SPDX-License-Identifier: MIT */
/* The arithmetic of NCCL's kernels. Types and operators are numbered as NCCL numbers them. */
#ifndef SELFTESTS_RIG_NCCL_REDUCE_H
#define SELFTESTS_RIG_NCCL_REDUCE_H

#include <stddef.h>
#include <stdint.h>

enum type {
	INT8,
	UINT8,
	INT32,
	UINT32,
	INT64,
	UINT64,
	HALF,
	FLOAT,
	DOUBLE,
	BFLOAT,
	FP8_E4M3,
	FP8_E5M2,
	TYPES
};

enum operation {
	SUM,
	PRODUCT,
	MIN_OR_MAX,
	SCALED_SUM,
	DIVIDED_SUM,
	OPERATIONS
};

struct reduction {
	enum type type;
	enum operation operation;
	/*
	 * MIN_OR_MAX: a mask that turns the wanted order into that of unsigned numbers; odd for the
	 * maximum. SCALED_SUM: the factor. DIVIDED_SUM: twice the divisor, plus 1 if signed.
	 */
	uint64_t argument;
};

size_t type_size(enum type type);

/* What happens to a rank's own input, to two contributions, and to the complete result. */
void reduce_begin(const struct reduction *reduction, void *data, size_t bytes);
void reduce(const struct reduction *reduction, void *data, const void *other, size_t bytes);
void reduce_end(const struct reduction *reduction, void *data, size_t bytes);

#endif
