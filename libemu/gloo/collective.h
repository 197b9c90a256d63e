/* SPDX-License-Identifier: MIT */
/* Gloo's part of emu_collective_time(). */
#ifndef LIBEMU_GLOO_COLLECTIVE_H
#define LIBEMU_GLOO_COLLECTIVE_H

#include "libemu/collective.h"
#include "libemu/core/link.h"

int emu_gloo_time(const struct emu_config *config, const struct emu_link_model *link,
		  const struct emu_op *op, struct emu_placement placement,
		  struct emu_op_time *time);

#endif
