/* SPDX-License-Identifier: MIT */
/* Times of operations that are too large to simulate at once, from smaller ones of the same kind.
 */
#ifndef LIBEMU_EXTRAPOLATE_H
#define LIBEMU_EXTRAPOLATE_H

#include "libemu/collective.h"

/* Up to this many ranks, every operation is simulated whole. */
#define EMU_SIMULATED_RANKS 4096

/* The value at @x of the line through the @times at @xs. */
struct emu_op_time emu_extrapolate(const double xs[2], const struct emu_op_time times[2], double x);

/* The same operation on @ranks, each with as large a part of it. */
struct emu_op emu_op_shrunk(const struct emu_op *op, uint32_t ranks);

#endif
