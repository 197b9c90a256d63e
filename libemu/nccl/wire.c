// SPDX-License-Identifier: MIT
#include "libemu/nccl/wire.h"

#include "libemu/core/schedule.h"
#include "libemu/nccl/tree.h"

#define LEAST_SLICE_PARTS 32 /* of a whole slice */
#define MAX_CHUNK_BYTES (1 << 30)

const struct emu_frame_format emu_nccl_format = {
	.header_bytes = EMU_NCCL_HEADER,
	.payload_types = 1,
	.length = { 0, EMU_NCCL_HEADER },
};

const char *const emu_nccl_algorithm_names[EMU_NCCL_ALGORITHMS] = { "ring", "tree", "pat", "p2p" };
const char *const emu_nccl_protocol_names[EMU_NCCL_PROTOCOLS] = { "simple", "ll" };

static int64_t round_up(int64_t bytes, int64_t unit)
{
	return emu_div_up(bytes, unit) * unit;
}

/* Piece @index of @total bytes. Those past the end are empty, and are sent all the same. */
static int64_t piece(int64_t total, int64_t size, int64_t index)
{
	return emu_max(emu_min(total - index * size, size), 0);
}

static bool is_chain(const struct emu_op *op)
{
	return op->kind == EMU_OP_BROADCAST || op->kind == EMU_OP_REDUCE;
}

bool emu_nccl_in_step(const struct emu_nccl_part *part)
{
	return part->algorithm == EMU_NCCL_PAT ||
	       (part->algorithm == EMU_NCCL_RING && !is_chain(&part->op));
}

static bool runs_on(enum emu_nccl_algorithm algorithm, const struct emu_op *op)
{
	bool in_blocks = op->kind == EMU_OP_ALL_GATHER || op->kind == EMU_OP_REDUCE_SCATTER;

	switch (algorithm) {
	case EMU_NCCL_RING:
		return op->kind == EMU_OP_ALL_REDUCE || in_blocks || is_chain(op);
	case EMU_NCCL_TREE:
		return op->kind == EMU_OP_ALL_REDUCE;
	case EMU_NCCL_PAT:
		return in_blocks;
	case EMU_NCCL_P2P:
		return emu_op_paired(op) && op->root != op->rank;
	default:
		return false;
	}
}

bool emu_nccl_part_valid(const struct emu_nccl_part *part)
{
	const struct emu_op *op = &part->op;

	return op->ranks > 1 && op->ranks <= EMU_MAX_PEERS && op->rank < op->ranks &&
	       op->root < op->ranks && op->width && op->width <= sizeof(uint64_t) &&
	       runs_on(part->algorithm, op) && part->protocol < EMU_NCCL_PROTOCOLS &&
	       part->channel < EMU_NCCL_MAX_CHANNELS && part->share.bytes <= EMU_MAX_LENGTH &&
	       part->share.chunk_bytes && part->share.chunk_bytes <= MAX_CHUNK_BYTES &&
	       emu_nccl_messages(part) <= EMU_MAX_FRAMES;
}

uint32_t emu_nccl_slices(const struct emu_nccl_part *part)
{
	bool ring = part->algorithm == EMU_NCCL_RING && emu_nccl_in_step(part);

	return ring && part->protocol == EMU_NCCL_SIMPLE ? 2 : 1;
}

int64_t emu_nccl_messages(const struct emu_nccl_part *part)
{
	int64_t bytes = emu_max((int64_t)part->share.bytes, 1), ranks = part->op.ranks;
	int64_t chunks = emu_div_up(bytes, (int64_t)part->share.chunk_bytes);

	if (!emu_nccl_in_step(part))
		return chunks;
	if (part->op.kind == EMU_OP_ALL_REDUCE)
		chunks = 2 * emu_div_up(chunks, ranks);
	return chunks * (ranks - 1) * emu_nccl_slices(part);
}

/* A loop takes a chunk for each rank twice round the ring. The last shares out what is left. */
static int64_t all_reduce_chunk(const struct emu_nccl_part *part, uint32_t rank, int64_t index)
{
	int64_t ranks = part->op.ranks, hops = 2 * (ranks - 1);
	int64_t size = (int64_t)part->share.chunk_bytes;
	int64_t loop = piece((int64_t)part->share.bytes, ranks * size, index / hops);

	if (loop < ranks * size)
		size = round_up(emu_div_up(loop, ranks), 16);
	return piece(loop, size, emu_wrap((int64_t)rank - 1 - index % hops, ranks));
}

static int64_t chunk_bytes(const struct emu_nccl_part *part, uint32_t rank, int64_t index)
{
	if (emu_nccl_in_step(part) && part->op.kind == EMU_OP_ALL_REDUCE)
		return all_reduce_chunk(part, rank, index);
	if (emu_nccl_in_step(part))
		index /= part->op.ranks - 1;
	return piece((int64_t)part->share.bytes, (int64_t)part->share.chunk_bytes, index);
}

int64_t emu_nccl_message_bytes(const struct emu_nccl_part *part, uint32_t rank, int64_t index)
{
	int64_t slices = emu_nccl_slices(part), chunk = chunk_bytes(part, rank, index / slices);
	int64_t slice = round_up(emu_div_up(chunk, slices), 16 * (int64_t)part->op.width);

	if (part->protocol == EMU_NCCL_LL)
		return 2 * round_up(chunk, 8);
	slice = emu_max(slice, (int64_t)part->share.chunk_bytes / slices / LEAST_SLICE_PARTS);
	return piece(chunk, slice, index % slices);
}

uint32_t emu_nccl_chain_head(const struct emu_op *op)
{
	return op->kind == EMU_OP_BROADCAST ? op->root : (op->root + 1) % op->ranks;
}

struct emu_nccl_pat emu_nccl_pat_of(const struct emu_nccl_part *part)
{
	return (struct emu_nccl_pat){ part->op.kind == EMU_OP_ALL_GATHER, part->op.ranks,
				      part->share };
}

static struct emu_nccl_connection *add(struct emu_nccl_connection *end, uint32_t peer, bool sends)
{
	*end = (struct emu_nccl_connection){ .peer = peer, .sends = sends };
	return end + 1;
}

static struct emu_nccl_connection *add_ring(const struct emu_op *op,
					    struct emu_nccl_connection *end)
{
	uint32_t head = is_chain(op) ? emu_nccl_chain_head(op) : EMU_NCCL_NOBODY;
	uint32_t next = (op->rank + 1) % op->ranks;

	if (op->rank != head)
		end = add(end, (op->rank + op->ranks - 1) % op->ranks, false);
	return next != head ? add(end, next, true) : end;
}

static struct emu_nccl_connection *add_tree(const struct emu_nccl_part *part,
					    struct emu_nccl_connection *end)
{
	struct emu_nccl_branch branch =
		emu_nccl_branch(part->op.ranks, part->op.rank, part->second_tree);

	for (uint32_t i = 0; i < branch.nr_children; i++)
		end = add(add(end, branch.children[i], false), branch.children[i], true);
	if (branch.parent != EMU_NCCL_NOBODY)
		end = add(add(end, branch.parent, false), branch.parent, true);
	return end;
}

static struct emu_nccl_connection *add_pat(const struct emu_nccl_part *part,
					   struct emu_nccl_connection *end)
{
	const struct emu_nccl_pat pat = emu_nccl_pat_of(part);

	for (uint32_t i = 0; i < 2 * emu_nccl_pat_dimensions(pat.ranks); i++) {
		const struct emu_nccl_pat_message message = { .sent = i % 2, .dimension = i / 2 };

		end = add(end, emu_nccl_pat_peer(&pat, part->op.rank, &message), message.sent);
	}
	return end;
}

size_t emu_nccl_connections(const struct emu_nccl_part *part,
			    struct emu_nccl_connection list[EMU_NCCL_MAX_CONNECTIONS])
{
	switch (part->algorithm) {
	case EMU_NCCL_RING:
		return add_ring(&part->op, list) - list;
	case EMU_NCCL_TREE:
		return add_tree(part, list) - list;
	case EMU_NCCL_PAT:
		return add_pat(part, list) - list;
	default:
		return add(list, part->op.root, part->op.kind == EMU_OP_SEND) - list;
	}
}

const struct emu_nccl_connection *emu_nccl_connection(const struct emu_nccl_part *part,
						      uint32_t peer, bool sends)
{
	for (size_t i = 0; i < part->nr_connections; i++)
		if (part->connections[i].peer == peer && !!part->connections[i].sends == sends)
			return &part->connections[i];
	return NULL;
}
