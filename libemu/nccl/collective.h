/* SPDX-License-Identifier: MIT */
/* One of NCCL's operations over sockets, with no real rank. */
#ifndef LIBEMU_NCCL_COLLECTIVE_H
#define LIBEMU_NCCL_COLLECTIVE_H

#include "libemu/collective.h"

/* Whether NCCL makes it out of sends and receives. */
static inline bool emu_nccl_is_exchange(const struct emu_op *op)
{
	return op->kind == EMU_OP_ALL_TO_ALL || op->kind == EMU_OP_GATHER ||
	       op->kind == EMU_OP_SCATTER;
}

/* The bit of the algorithm that it would take, or 0 if it has no choice. */
uint32_t emu_nccl_choose(const struct emu_config *config, const struct emu_op *op,
			 const struct emu_method *method);

/* As emu_collective_time(), in a view. */
int emu_nccl_time(const struct emu_config *config, const struct emu_op *op,
		  const struct emu_method *method, struct emu_op_time *time);

#endif
