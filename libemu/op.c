// SPDX-License-Identifier: MIT
#include "libemu/op.h"

#include <string.h>

static const char *const names[EMU_OP_KINDS] = {
	[EMU_OP_ALL_REDUCE] = "all_reduce",
	[EMU_OP_REDUCE] = "reduce",
	[EMU_OP_ALL_GATHER] = "all_gather",
	[EMU_OP_ALL_GATHER_V] = "all_gather_v",
	[EMU_OP_ALL_TO_ALL] = "all_to_all",
	[EMU_OP_BROADCAST] = "broadcast",
	[EMU_OP_GATHER] = "gather",
	[EMU_OP_SCATTER] = "scatter",
	[EMU_OP_BARRIER] = "barrier",
	[EMU_OP_SEND] = "send",
	[EMU_OP_RECV] = "recv",
};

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
