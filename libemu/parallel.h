/* SPDX-License-Identifier: MIT */
/* The groups that [parallel] implies. Tensor-parallel ranks are neighbours, and stages are furthest
 * apart. */
#ifndef LIBEMU_PARALLEL_H
#define LIBEMU_PARALLEL_H

#include "libemu/config.h"

#define EMU_AXES 3

/* A rank's group along one axis has the global ranks first, first + stride... */
struct emu_axis {
	const char *name;
	uint32_t size, stride;
	uint32_t first;
	uint32_t place;	 /* the rank's, in that group */
	uint32_t number; /* the group's, among those of the axis */
};

/* In the order tensor, data, pipeline. Leaves out those of size 1, and returns how many remain. */
size_t emu_parallel_axes(const struct emu_config *config, uint32_t rank,
			 struct emu_axis axes[EMU_AXES]);

#endif
