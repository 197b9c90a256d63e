/* SPDX-License-Identifier: MIT */
/* What a transfer between two stages meets. */
#ifndef LIBEMU_PIPELINE_HOP_H
#define LIBEMU_PIPELINE_HOP_H

#include "libemu/core/link.h"
#include "libemu/op.h"
#include "libemu/pipeline/timeline.h"

/* Shapes and votes are whole numbers, and what opens a connection is this small. */
#define EMU_MAX_CHATTER_BYTES 64

/* Between two global ranks. Returns 0 or a negative errno. */
int emu_hop_link(const struct emu_config *config, enum emu_library library, uint32_t rank,
		 uint32_t next, struct emu_link_model *link);

/* With the link to itself. @host_ns is the receiver's time to act. */
struct emu_pipeline_hop emu_hop_over(const struct emu_link_model *link, enum emu_library library,
				     int64_t bytes, int64_t host_ns);

#endif
