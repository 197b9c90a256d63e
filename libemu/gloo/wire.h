/* SPDX-License-Identifier: MIT */
/*
 * Gloo's TCP transport. A header is six 64-bit words: total bytes, opcode, slot, offset, length and
 * remote offset. A message takes three frames: the sender's SEND_READY, the receiver's RECV_READY,
 * and DATA, which may leave only after RECV_READY has come. Matching is first in, first out within
 * a socket and slot.
 */
#ifndef LIBEMU_GLOO_WIRE_H
#define LIBEMU_GLOO_WIRE_H

#include "libemu/core/frame.h"
#include "libemu/op.h"

#define EMU_GLOO_HEADER 48

enum emu_gloo_opcode {
	EMU_GLOO_DATA = 1,
	EMU_GLOO_SEND_READY,
	EMU_GLOO_RECV_READY,
};

extern const struct emu_frame_format emu_gloo_format;

/* A collective's @tag counts the group's collectives. That of a send or receive is the user's. */
uint64_t emu_gloo_slot(enum emu_op_kind kind, uint64_t tag);

#endif
