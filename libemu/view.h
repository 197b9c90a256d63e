/* SPDX-License-Identifier: MIT */
/*
 * All like ranks do the like at once, so an operation can be timed as if each had a link of its
 * own: the inside of its node, or its share of the NICs and of what lies beyond. A view is a copy
 * of a configuration with that share. It owns nothing, and is not to be freed.
 */
#ifndef LIBEMU_VIEW_H
#define LIBEMU_VIEW_H

#include "libemu/fabric.h"
#include "libemu/node.h"
#include "libemu/topology.h"

/* These return 0 or a negative errno. The second is for traffic that is not the library's own. */
int emu_view(const struct emu_config *config, const struct emu_op *op,
	     const struct emu_method *method, struct emu_config *view);
int emu_view_as(const struct emu_config *config, const struct emu_op *op,
		const struct emu_method *method, enum emu_shape shape, struct emu_config *view);

/* All links of an operation carry as much, so it goes at the pace of its worst peer's. */
int emu_view_worst_link(const struct emu_config *view, const struct emu_op *op,
			struct emu_placement placement, struct emu_link_model *link);

/* How many NICs one group has, at most. */
double emu_view_nics(const struct emu_config *config, const struct emu_op *op,
		     const struct emu_method *method);

/* Whether it sums many numbers, and not those of a tensor-parallel group. */
bool emu_is_gradient(const struct emu_config *config, const struct emu_op *op,
		     struct emu_placement placement);

#endif
