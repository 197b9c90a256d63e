// SPDX-License-Identifier: MIT
#include "libemu/lone.h"

const char *const emu_lone_names[EMU_LONE_KINDS] = {
	"all_reduce", "reduce", "reduce_scatter", "all_gather", "all_to_all",
	"broadcast",  "gather", "scatter",	  "barrier",	"send",
};

/* The model follows one rank, whose [peer] section would not count. */
static uint32_t ordinary_rank(const struct emu_config *config)
{
	const struct emu_peer_config *peer;
	uint32_t rank = 0;

	while ((peer = emu_config_peer(config, rank)))
		rank = peer->last + 1;
	return rank % config->world;
}

struct emu_op emu_lone_op(const struct emu_config *config, enum emu_library library,
			  enum emu_op_kind kind, uint64_t bytes)
{
	struct emu_op op = { .kind = kind, .ranks = (uint32_t)config->world };

	/* Gloo has no reduce-scatter, and PyTorch's barrier on NCCL is an all-reduce of one number.
	 */
	if (kind == EMU_OP_BARRIER)
		bytes = library == EMU_NCCL ? sizeof(float) : 0;
	if (kind == (library == EMU_NCCL ? EMU_OP_BARRIER : EMU_OP_REDUCE_SCATTER))
		op.kind = EMU_OP_ALL_REDUCE;
	op.bytes = bytes;
	op.width = bytes % sizeof(float) ? 1 : sizeof(float);
	/* A send goes to the next node, if there is one. */
	if (kind == EMU_OP_SEND)
		op.root = config->ranks_per_node < config->world ? config->ranks_per_node : 1;
	else
		op.rank = ordinary_rank(config);
	return op;
}
