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
	/* They are the global ranks first, first + stride... Of a pair, the first is the real rank.
	 */
	uint32_t first;
	int32_t stride;
};

/* How an operation is run. All zeros are Gloo's way. */
struct emu_method {
	uint32_t library; /* enum emu_library */
	/* NCCL's: bit sets of those that it may choose, like NCCL_ALGO and NCCL_PROTO; 0 for all.
	 */
	uint32_t algorithms, protocols;
	struct emu_placement placement;
	uint32_t gradient; /* it is a part of the sum of one, whatever its own kind */
};

struct emu_op_time {
	int64_t rank_ns; /* until op->rank returns */
	int64_t all_ns;	 /* until the last rank returns */
	int64_t link_ns; /* what the busier direction of op->rank's NIC spends on it */
	uint32_t algorithm, protocol, channels; /* as NCCL has chosen */
	int64_t busy_ns; /* the part that is not latency, inside a node too */
	const char *algorithm_name, *protocol_name; /* each may be NULL */
};

/*
 * Times @op on a cluster whose ranks all start together, so stragglers are left out. Returns 0 or
 * a negative errno: -E2BIG for a size that would take too long to model, -ENOTSUP if @method
 * cannot run it, and -ERANGE if the plug-in's answer is not a time.
 */
int emu_collective_time(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, struct emu_op_time *time);

/* Likewise, as the library itself would run it. */
int emu_library_time(const struct emu_config *config, const struct emu_op *op,
		     const struct emu_method *method, struct emu_op_time *time);

/* Whether its time does not follow from what the library sends over sockets, and so is dictated. */
bool emu_is_dictated(const struct emu_config *config, const struct emu_op *op,
		     const struct emu_method *method);

#endif
