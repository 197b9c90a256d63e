// SPDX-License-Identifier: MIT
#include "libemu/op.h"

#include <string.h>

static const char *const names[EMU_OP_KINDS] = EMU_OP_NAMES;

const char *const emu_library_names[EMU_LIBRARIES] = { "gloo", "nccl" };

const char *emu_op_name(enum emu_op_kind kind)
{
	return kind < EMU_OP_KINDS ? names[kind] : "unknown";
}

enum emu_op_kind emu_op_from_name(const char *name)
{
	enum emu_op_kind kind = 0;

	while (kind < EMU_OP_KINDS && strcmp(names[kind], name) != 0)
		kind++;
	return kind;
}

double emu_op_bus_factor(const struct emu_op *op)
{
	double others = (op->ranks - 1.0) / op->ranks;

	switch (op->kind) {
	case EMU_OP_ALL_REDUCE:
		return 2 * others;
	case EMU_OP_ALL_GATHER:
	case EMU_OP_ALL_GATHER_V:
	case EMU_OP_REDUCE_SCATTER:
	case EMU_OP_ALL_TO_ALL:
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return others;
	case EMU_OP_BARRIER:
		return 0;
	default:
		return 1;
	}
}
