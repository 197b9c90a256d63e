/* SPDX-License-Identifier: MIT */
/* How long one operation takes, with no real rank. */
#ifndef LIBEMU_COLLECTIVE_H
#define LIBEMU_COLLECTIVE_H

#include "libemu/config.h"
#include "libemu/op.h"

/* Where an operation's ranks are. All zeros if they are the first ranks of the world. */
struct emu_placement {
	uint32_t local;	  /* how many are in the real rank's node */
	uint32_t sharers; /* how many such operations cross its NIC at once; 0 if it stays inside */
};

/* How an operation is run. All zeros are Gloo's way. */
struct emu_method {
	uint32_t library; /* enum emu_library */
	/* NCCL's: bit sets of those that it may choose, like NCCL_ALGO and NCCL_PROTO; 0 for all.
	 */
	uint32_t algorithms, protocols;
	struct emu_placement placement;
};

struct emu_op_time {
	int64_t rank_ns; /* until op->rank returns */
	int64_t all_ns;	 /* until the last rank returns */
	int64_t link_ns; /* what the busier direction of op->rank's NIC spends on it */
	uint32_t algorithm, protocol, channels; /* as NCCL has chosen */
};

/*
 * Times @op on an idle cluster whose ranks all start together, so [peer] delays are left out.
 * An automatic host delay counts as 0. Returns 0 or a negative errno; -E2BIG for a size that
 * would take too long to model, and -ENOTSUP if @method cannot run it.
 */
int emu_collective_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time);

#endif
