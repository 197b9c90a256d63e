// SPDX-License-Identifier: MIT
#include "libemu/gloo/wire.h"

const struct emu_frame_format emu_gloo_format = {
	.header_bytes = EMU_GLOO_HEADER,
	.payload_types = 1u << EMU_GLOO_DATA,
	.total = { 0, 8 },
	.type = { 8, 8 },
	.key = { 16, 8 },
	.length = { 32, 8 },
};

uint64_t emu_gloo_slot(enum emu_op_kind kind, uint64_t tag)
{
	static const uint64_t prefix[EMU_OP_KINDS] = {
		[EMU_OP_GATHER] = 1,	[EMU_OP_ALL_GATHER] = 2, [EMU_OP_ALL_GATHER_V] = 2,
		[EMU_OP_REDUCE] = 3,	[EMU_OP_ALL_REDUCE] = 4, [EMU_OP_SCATTER] = 5,
		[EMU_OP_BROADCAST] = 6, [EMU_OP_BARRIER] = 7,	 [EMU_OP_ALL_TO_ALL] = 8,
	};

	return prefix[kind] ? prefix[kind] << 56 | tag << 24 : tag;
}
