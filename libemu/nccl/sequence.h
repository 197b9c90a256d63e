/* SPDX-License-Identifier: MIT */
/*
 * Rings and PAT, in which all ranks do the same at the same time. What a rank receives as message i
 * of a direction, its peer has sent as message i, so one node that sends to itself stands for all.
 */
#ifndef LIBEMU_NCCL_SEQUENCE_H
#define LIBEMU_NCCL_SEQUENCE_H

#include "libemu/core/link.h"
#include "libemu/nccl/wire.h"

/* A send, or a wait for a receive. */
struct emu_nccl_move {
	uint32_t bytes;
	uint8_t direction; /* PAT's dimension; a ring has only one */
	bool sends;
};

/* What a channel does, in order. Starts zeroed. */
struct emu_nccl_sequence {
	struct emu_nccl_move *moves;
	size_t count;
	bool failed; /* to grow */
};

/* Appends what @rank does for @part. */
void emu_nccl_sequence_add(struct emu_nccl_sequence *sequence, const struct emu_nccl_part *part,
			   uint32_t rank);

/* The real rank's peer in a direction. */
uint32_t emu_nccl_sequence_peer(const struct emu_nccl_part *part, uint32_t direction, bool sends);

/* How long all channels take side by side, or a negative errno. */
int64_t emu_nccl_sequence_time(const struct emu_nccl_sequence sequences[EMU_NCCL_MAX_CHANNELS],
			       const struct emu_link_model *model, int64_t host_ns);

#endif
