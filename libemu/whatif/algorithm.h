/* SPDX-License-Identifier: MIT */
/* All-reduces by algorithms other than the library's. */
#ifndef LIBEMU_WHATIF_ALGORITHM_H
#define LIBEMU_WHATIF_ALGORITHM_H

#include "libemu/collective.h"

/* As emu_collective_time(). By scatter-reduce-allgather, @op may also be a reduce-scatter. */
int emu_algorithm_time(const struct emu_config *config, enum emu_algorithm algorithm,
		       const struct emu_op *op, const struct emu_method *method,
		       struct emu_op_time *time);

#endif
