// SPDX-License-Identifier: MIT
#include "libemu/gloo/algorithm.h"

#include "libemu/core/schedule.h"
#include "libemu/gloo/ring.h"

/* An algorithm's loop has four actions to a turn: two transfers and two waits. */
#define TURN 4

static struct emu_gloo_action just(enum emu_gloo_verb verb)
{
	return (struct emu_gloo_action){ .verb = verb };
}

static struct emu_gloo_action transfer(const struct emu_op *op, enum emu_gloo_verb verb,
				       int64_t peer, int64_t length)
{
	return (struct emu_gloo_action){ verb, emu_wrap(peer, op->ranks), length };
}

static enum emu_gloo_verb wait_for(enum emu_gloo_verb verb)
{
	return verb == EMU_GLOO_SEND ? EMU_GLOO_WAIT_SEND : EMU_GLOO_WAIT_RECV;
}

static int64_t block_bytes(const struct emu_op *op)
{
	return (int64_t)(op->bytes / op->ranks);
}

static struct emu_gloo_action one_message(const struct emu_op *op, enum emu_gloo_verb verb,
					  int64_t peer, int64_t length, int64_t index)
{
	if (index == 0)
		return transfer(op, verb, peer, length);
	return just(index == 1 ? wait_for(verb) : EMU_GLOO_RETURN);
}

/* The root posts a transfer for every other rank, then waits for them all. */
static struct emu_gloo_action star(const struct emu_op *op, enum emu_gloo_verb verb,
				   const struct emu_ring *chunks, int64_t index)
{
	int64_t peer = index % op->ranks;
	int64_t length = chunks ? emu_ring_chunk_bytes(chunks, peer) : block_bytes(op);

	if (index >= 2 * (int64_t)op->ranks)
		return just(EMU_GLOO_RETURN);
	if (peer == op->root || (chunks && !length))
		return just(EMU_GLOO_SKIP);
	return index < op->ranks ? transfer(op, verb, peer, length) : just(wait_for(verb));
}

static struct emu_gloo_action ring_step(const struct emu_op *op, const struct emu_ring *ring,
					int64_t rank, int64_t phase, int64_t index)
{
	bool waits = index % TURN < 2, sends = index % 2;
	int64_t step = index / TURN - (waits ? EMU_RING_WINDOW : 0), first, length;
	enum emu_gloo_verb verb = sends ? EMU_GLOO_SEND : EMU_GLOO_RECV;

	if (step < 0 || step >= ring->phase_steps)
		return just(EMU_GLOO_SKIP);
	first = sends ? emu_ring_first_sent(ring, rank) : emu_ring_first_received(ring, rank);
	length = emu_ring_segment_bytes(ring, first + phase * ring->phase_steps + step);
	if (!length)
		return just(EMU_GLOO_SKIP);
	return waits ? just(wait_for(verb)) :
		       transfer(op, verb, sends ? rank - 1 : rank + 1, length);
}

static struct emu_gloo_action reduction(const struct emu_op *op, int64_t rank, int64_t index)
{
	struct emu_ring ring = emu_ring_of(op);
	int64_t per_phase = (ring.phase_steps + EMU_RING_WINDOW) * TURN;
	int64_t chunk = emu_ring_chunk_bytes(&ring, rank);

	if (index < ring.phases * per_phase)
		return ring_step(op, &ring, rank, index / per_phase, index % per_phase);
	index -= ring.phases * per_phase;
	if (op->kind == EMU_OP_REDUCE && rank == op->root)
		return star(op, EMU_GLOO_RECV, &ring, index);
	if (op->kind == EMU_OP_REDUCE && chunk)
		return one_message(op, EMU_GLOO_SEND, op->root, chunk, index);
	return just(EMU_GLOO_RETURN);
}

/* A ring the other way round. A block goes as @parts messages, with as many in flight. */
static struct emu_gloo_action all_gather(const struct emu_op *op, int64_t rank, int64_t parts,
					 int64_t index)
{
	int64_t turn = index / TURN, steps = parts * (op->ranks - 1);
	int64_t length = (block_bytes(op) + turn % parts) / parts;

	if (turn >= steps + parts)
		return just(EMU_GLOO_RETURN);
	if (index % TURN < 2)
		return just(turn < parts ? EMU_GLOO_SKIP :
			    index % 2	 ? EMU_GLOO_WAIT_RECV :
					   EMU_GLOO_WAIT_SEND);
	if (turn >= steps)
		return just(EMU_GLOO_SKIP);
	return index % 2 ? transfer(op, EMU_GLOO_RECV, rank - 1, length) :
			   transfer(op, EMU_GLOO_SEND, rank + 1, length);
}

static struct emu_gloo_action all_to_all(const struct emu_op *op, int64_t rank, int64_t index)
{
	int64_t distance = index / 2 + 1, others = op->ranks - 1;
	enum emu_gloo_verb verb = index % 2 ? EMU_GLOO_RECV : EMU_GLOO_SEND;

	if (distance > others)
		return just(distance > 2 * others ? EMU_GLOO_RETURN : wait_for(verb));
	return transfer(op, verb, index % 2 ? rank - distance : rank + distance, block_bytes(op));
}

/* A binomial tree, unsegmented. A rank feeds all its children at once. */
static struct emu_gloo_action broadcast(const struct emu_op *op, int64_t rank, int64_t index)
{
	int64_t place = emu_wrap(rank - op->root, op->ranks), bytes = (int64_t)op->bytes;
	int64_t nearest = 1, children = 0;

	while (nearest <= place)
		nearest *= 2;
	while (place + (nearest << children) < op->ranks)
		children++;
	if (index < 2)
		return place ? one_message(op, EMU_GLOO_RECV, rank - nearest / 2, bytes, index) :
			       just(EMU_GLOO_SKIP);
	index -= 2;
	if (index < children)
		return transfer(op, EMU_GLOO_SEND, rank + (nearest << index), bytes);
	return just(index < 2 * children ? EMU_GLOO_WAIT_SEND : EMU_GLOO_RETURN);
}

/* Dissemination: empty messages over distances 1, 2, 4... */
static struct emu_gloo_action barrier(const struct emu_op *op, int64_t rank, int64_t index)
{
	int64_t distance = (int64_t)1 << index / TURN;
	enum emu_gloo_verb verb = index % 2 ? EMU_GLOO_SEND : EMU_GLOO_RECV;

	if (distance >= op->ranks)
		return just(EMU_GLOO_RETURN);
	if (index % TURN >= 2)
		return just(wait_for(verb));
	return transfer(op, verb, index % 2 ? rank + distance : rank - distance, 0);
}

static struct emu_gloo_action gather_or_scatter(const struct emu_op *op, int64_t rank,
						int64_t index)
{
	bool inward = op->kind == EMU_OP_GATHER;

	if (rank == op->root)
		return star(op, inward ? EMU_GLOO_RECV : EMU_GLOO_SEND, NULL, index);
	return one_message(op, inward ? EMU_GLOO_SEND : EMU_GLOO_RECV, op->root, block_bytes(op),
			   index);
}

static struct emu_gloo_action point_to_point(const struct emu_op *op, int64_t rank, int64_t index)
{
	bool real = rank == op->rank, sends = real == (op->kind == EMU_OP_SEND);

	if (!real && rank != op->root)
		return just(EMU_GLOO_RETURN);
	return one_message(op, sends ? EMU_GLOO_SEND : EMU_GLOO_RECV, real ? op->root : op->rank,
			   (int64_t)op->bytes, index);
}

bool emu_gloo_op_valid(const struct emu_op *op)
{
	return op->kind < EMU_GLOO_OP_KINDS && op->ranks <= EMU_MAX_PEERS && op->rank < op->ranks &&
	       op->root < op->ranks && op->bytes <= EMU_MAX_LENGTH && op->width >= 1 &&
	       op->width <= EMU_MAX_LENGTH && !(emu_op_paired(op) && op->root == op->rank);
}

bool emu_gloo_op_silent(const struct emu_op *op)
{
	bool skips_empty = op->kind == EMU_OP_ALL_REDUCE || op->kind == EMU_OP_REDUCE ||
			   op->kind == EMU_OP_ALL_GATHER || op->kind == EMU_OP_ALL_GATHER_V;

	return op->ranks == 1 || (skips_empty && !op->bytes);
}

struct emu_gloo_action emu_gloo_action(const struct emu_op *op, uint32_t rank, int64_t index)
{
	if (emu_gloo_op_silent(op))
		return just(EMU_GLOO_RETURN);
	switch (op->kind) {
	case EMU_OP_ALL_REDUCE:
	case EMU_OP_REDUCE:
		return reduction(op, rank, index);
	case EMU_OP_ALL_GATHER:
		return all_gather(op, rank, 2, index);
	case EMU_OP_ALL_GATHER_V:
		return all_gather(op, rank, 1, index);
	case EMU_OP_ALL_TO_ALL:
		return all_to_all(op, rank, index);
	case EMU_OP_BROADCAST:
		return broadcast(op, rank, index);
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return gather_or_scatter(op, rank, index);
	case EMU_OP_BARRIER:
		return barrier(op, rank, index);
	default:
		return point_to_point(op, rank, index);
	}
}
