/* SPDX-License-Identifier: MIT */
/* The groups that [parallel] implies. */
#ifndef LIBEMU_PARALLEL_H
#define LIBEMU_PARALLEL_H

#include "libemu/config.h"
#include "libemu/units.h"

/* In the usual order: tensor-parallel ranks are neighbours, and stages are furthest apart. */
enum emu_axis_kind {
	EMU_AXIS_TENSOR,
	EMU_AXIS_CONTEXT,
	EMU_AXIS_EXPERT,
	EMU_AXIS_DATA,
	EMU_AXIS_PIPELINE,
	EMU_AXES,
};

/* An order is the number of a permutation of the axes, and the usual one is 0. */
#define EMU_ORDERS 120

/* A rank's group along one axis has the global ranks first, first + stride... */
struct emu_axis {
	const char *name;
	uint32_t size, stride;
	uint32_t first;
	uint32_t place;	 /* the rank's, in that group */
	uint32_t number; /* the group's, among those of the axis */
};

/* As in "tp-dp-pp", neighbours first. Axes that are left out follow in the usual order. */
int emu_parse_order(const char *text, int64_t *value, char why[EMU_WHY_MAX]);
const char *emu_format_order(int64_t value, char text[EMU_UNIT_MAX]);

/* How far apart the ranks are along each axis, which have these @sizes. */
void emu_parallel_strides(int64_t order, const int64_t sizes[EMU_AXES], uint32_t strides[EMU_AXES]);

struct emu_axis emu_parallel_axis(const struct emu_config *config, uint32_t rank,
				  enum emu_axis_kind kind);

/* In the configured order. Leaves out those of size 1, and returns how many remain. */
size_t emu_parallel_axes(const struct emu_config *config, uint32_t rank,
			 struct emu_axis axes[EMU_AXES]);

static inline uint32_t emu_axis_place(const struct emu_axis *axis, uint32_t rank)
{
	return rank / axis->stride % axis->size;
}

/*
 * Returns 0 if a group of these global ranks can be one of [parallel], or else -1 with the reason
 * in @why. It can if it has a whole tensor group or one rank of each, and is alike in each stage.
 */
int emu_parallel_admits(const struct emu_config *config, const uint32_t *members, uint32_t count,
			char why[EMU_WHY_MAX]);

#endif
