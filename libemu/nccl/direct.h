/* SPDX-License-Identifier: MIT */
/* NCCL's collectives where no socket is in the way: inside a node, and over RDMA. */
#ifndef LIBEMU_NCCL_DIRECT_H
#define LIBEMU_NCCL_DIRECT_H

#include "libemu/collective.h"
#include "libemu/nccl/task.h"

/* What it can choose only there. They follow the others, so that one bit set has them all. */
#define EMU_NCCL_NVLS EMU_NCCL_ALGORITHMS
#define EMU_NCCL_LL128 EMU_NCCL_PROTOCOLS

bool emu_nccl_is_direct(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method);

/* As emu_collective_time(). */
int emu_nccl_direct_time(const struct emu_config *config, const struct emu_op *op,
			 const struct emu_method *method, struct emu_op_time *time);

#endif
