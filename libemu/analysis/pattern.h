/* SPDX-License-Identifier: MIT */
/* Finds the steps of a job that has no optimiser, from the order of its operations alone. */
#ifndef LIBEMU_ANALYSIS_PATTERN_H
#define LIBEMU_ANALYSIS_PATTERN_H

#include <stddef.h>
#include <stdint.h>

#include "libemu/op.h"

struct emu_pattern {
	size_t length;	/* operations in a plain step */
	size_t steps;	/* whole ones; 0 if nothing repeats */
	size_t *bounds; /* step i is operations [bounds[i], bounds[i + 1]) */
};

/* Equal for operations of the same kind, group, root and size. */
uint64_t emu_op_signature(const struct emu_op *op, uint32_t group);

/* @signatures are in the order of issue. Returns 0 or -ENOMEM. Free pattern->bounds. */
int emu_pattern_find(const uint64_t *signatures, size_t n, struct emu_pattern *pattern);

/*
 * The whole steps seen so far, in time near-linear in @n; 0 without memory. The count can fall as
 * @n grows: until a step has come round again, its layers are the only thing that repeats.
 */
size_t emu_pattern_count(const uint64_t *signatures, size_t n);

#endif
