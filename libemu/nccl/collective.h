/* SPDX-License-Identifier: MIT */
/* NCCL's part of emu_collective_time(). */
#ifndef LIBEMU_NCCL_COLLECTIVE_H
#define LIBEMU_NCCL_COLLECTIVE_H

#include "libemu/collective.h"
#include "libemu/core/link.h"

int emu_nccl_time(const struct emu_config *config, const struct emu_link_model *link,
		  const struct emu_op *op, const struct emu_method *method,
		  struct emu_op_time *time);

#endif
