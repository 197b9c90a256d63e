/* SPDX-License-Identifier: MIT */
/* An operation, as the communication library runs it. */
#ifndef LIBEMU_OP_H
#define LIBEMU_OP_H

#include <stdbool.h>
#include <stdint.h>

enum emu_library {
	EMU_GLOO,
	EMU_NCCL,
	EMU_LIBRARIES,
};

enum emu_op_kind {
	EMU_OP_ALL_REDUCE,
	EMU_OP_REDUCE,
	EMU_OP_ALL_GATHER,
	EMU_OP_ALL_GATHER_V,
	EMU_OP_ALL_TO_ALL,
	EMU_OP_BROADCAST,
	EMU_OP_GATHER,
	EMU_OP_SCATTER,
	EMU_OP_BARRIER,
	EMU_OP_SEND,
	EMU_OP_RECV,
	EMU_OP_REDUCE_SCATTER,
	EMU_OP_KINDS,
};

/* The shim has a table of its own, since it links to libc alone. */
#define EMU_OP_NAMES                                                                          \
	{                                                                                     \
		[EMU_OP_ALL_REDUCE] = "all_reduce", [EMU_OP_REDUCE] = "reduce",               \
		[EMU_OP_ALL_GATHER] = "all_gather", [EMU_OP_ALL_GATHER_V] = "all_gather_v",   \
		[EMU_OP_ALL_TO_ALL] = "all_to_all", [EMU_OP_BROADCAST] = "broadcast",         \
		[EMU_OP_GATHER] = "gather", [EMU_OP_SCATTER] = "scatter",                     \
		[EMU_OP_BARRIER] = "barrier", [EMU_OP_SEND] = "send", [EMU_OP_RECV] = "recv", \
		[EMU_OP_REDUCE_SCATTER] = "reduce_scatter",                                   \
	}

struct emu_op {
	uint32_t kind;	/* enum emu_op_kind */
	uint32_t ranks; /* in the group */
	uint32_t rank;	/* of the real rank, within the group */
	uint32_t root;	/* the root, or the other end of a send or receive */
	uint64_t bytes; /* of the largest buffer at any rank, as nccl-tests counts */
	uint64_t width; /* of an element, for reductions; otherwise 1 */
};

static inline bool emu_op_paired(const struct emu_op *op)
{
	return op->kind == EMU_OP_SEND || op->kind == EMU_OP_RECV;
}

extern const char *const emu_library_names[EMU_LIBRARIES];

const char *emu_op_name(enum emu_op_kind kind);
/* Returns EMU_OP_KINDS for an unknown name. */
enum emu_op_kind emu_op_from_name(const char *name);

/* How much of the buffer has to cross one rank's link, whatever the algorithm. */
double emu_op_bus_factor(const struct emu_op *op);

/* Whether @rank is a peer that takes part. */
static inline bool emu_op_meets(const struct emu_op *op, uint32_t rank)
{
	return rank != op->rank && (!emu_op_paired(op) || rank == op->root);
}

#endif
