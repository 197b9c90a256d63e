/* SPDX-License-Identifier: MIT */
/* Gloo's algorithms, as the list of what one rank posts and waits for. */
#ifndef LIBEMU_GLOO_ALGORITHM_H
#define LIBEMU_GLOO_ALGORITHM_H

#include "libemu/core/platform.h"
#include "libemu/op.h"

/* Gloo runs a reduce-scatter as an all-reduce. */
#define EMU_GLOO_OP_KINDS EMU_OP_REDUCE_SCATTER

enum emu_gloo_verb {
	EMU_GLOO_RETURN,
	EMU_GLOO_SKIP,
	EMU_GLOO_SEND,
	EMU_GLOO_RECV,
	EMU_GLOO_WAIT_SEND, /* for any one send to complete */
	EMU_GLOO_WAIT_RECV,
};

struct emu_gloo_action {
	enum emu_gloo_verb verb;
	uint32_t peer;
	int64_t length;
};

/* False for an operation that Gloo could not have run. */
bool emu_gloo_op_valid(const struct emu_op *op);

/* True if it puts nothing on the wire. */
bool emu_gloo_op_silent(const struct emu_op *op);

/* Action number @index of @rank. A rank's whole state is that number. */
struct emu_gloo_action emu_gloo_action(const struct emu_op *op, uint32_t rank, int64_t index);

#endif
