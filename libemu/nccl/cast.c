// SPDX-License-Identifier: MIT
#include "libemu/nccl/cast.h"

#include "libemu/nccl/tree.h"

enum {
	CAST_EVERY_RANK = 1,
	CAST_TREE,
	CAST_CHAIN, /* plus its head */
};

/* One node's two directions in a tree. At the root they are one relay. */
struct fork {
	struct emu_relay *up, *down;
};

static bool is_folded(const struct emu_op *op)
{
	return op->ranks > EMU_NCCL_EXACT_RANKS;
}

static struct fork add_fork(struct emu_stage *stage, uint32_t node, const struct emu_lane *lane,
			    bool root)
{
	struct fork fork = { .up = emu_stage_relay(stage, node, lane) };

	fork.down = root ? fork.up : emu_stage_relay(stage, node, lane);
	if (!root && fork.down) {
		fork.up->behind = fork.down;
		fork.down->ahead = fork.up;
	}
	return fork;
}

static struct emu_role whole_tree(struct emu_stage *stage, const struct emu_nccl_part *part,
				  const struct emu_lane *lane)
{
	struct emu_nccl_branch branches[EMU_NCCL_EXACT_RANKS];
	struct fork forks[EMU_NCCL_EXACT_RANKS];
	struct emu_role role = {};

	for (uint32_t rank = 0; rank < part->op.ranks; rank++) {
		branches[rank] = emu_nccl_branch(part->op.ranks, rank, part->second_tree);
		forks[rank] = add_fork(stage, rank, lane, branches[rank].parent == EMU_NCCL_NOBODY);
	}
	for (uint32_t rank = 0; rank < part->op.ranks; rank++) {
		for (uint32_t i = 0; i < branches[rank].nr_children; i++) {
			uint32_t child = branches[rank].children[i];
			struct emu_hop *up = emu_stage_hop(stage, forks[child].up, forks[rank].up);
			struct emu_hop *down =
				emu_stage_hop(stage, forks[rank].down, forks[child].down);

			if (rank == part->op.rank)
				role.from_children[i] = up;
			if (child == part->op.rank) {
				role.to_parent = up;
				role.from_parent = down;
			}
		}
	}
	return role;
}

/* A folded tree has a node for each height in each tree, which is a leaf of the other tree. */
static uint32_t tree_node(bool second_tree, uint32_t height)
{
	return 2 * (height - 1) + second_tree;
}

static uint32_t real_tree_node(const struct emu_op *op)
{
	uint32_t first = emu_nccl_branch(op->ranks, op->rank, false).height;
	uint32_t second = emu_nccl_branch(op->ranks, op->rank, true).height;

	return first ? tree_node(false, first) : tree_node(true, second ?: 1);
}

/* Only the lowest of them is a simulated node's child. The others send and receive as it does. */
static struct fork add_leaves(struct emu_stage *stage, const struct emu_nccl_part *part,
			      const struct emu_lane *lane, const struct fork *parent,
			      struct emu_role *role)
{
	struct fork lowest = add_fork(stage, tree_node(!part->second_tree, 1), lane, false);

	for (uint32_t height = 2; height <= emu_nccl_tree_height(part->op.ranks); height++) {
		uint32_t node = tree_node(!part->second_tree, height);
		struct fork leaf = add_fork(stage, node, lane, false);
		struct emu_hop *up = emu_stage_hop(stage, leaf.up, NULL);
		struct emu_hop *down = emu_stage_twin(stage, parent->down, leaf.down);

		if (node == real_tree_node(&part->op))
			*role = (struct emu_role){ .from_parent = down, .to_parent = up };
	}
	return lowest;
}

static struct emu_role folded_tree(struct emu_stage *stage, const struct emu_nccl_part *part,
				   const struct emu_lane *lane)
{
	uint32_t own = emu_nccl_branch(part->op.ranks, part->op.rank, part->second_tree).height;
	uint32_t top = emu_nccl_tree_height(part->op.ranks);
	struct emu_role roles[EMU_NCCL_MAX_NODES] = {}, leaf = {};
	struct fork child = {};

	for (uint32_t height = 1; height <= top; height++) {
		struct fork fork =
			add_fork(stage, tree_node(part->second_tree, height), lane, height == top);
		struct emu_role *role = &roles[height], *below = &roles[height - 1];

		if (height == 1)
			child = add_leaves(stage, part, lane, &fork, &leaf);
		below->to_parent = emu_stage_hop(stage, child.up, fork.up);
		below->from_parent = emu_stage_hop(stage, fork.down, child.down);
		role->from_children[0] = below->to_parent;
		if (height < top) {
			role->from_children[1] = emu_stage_twin(stage, child.up, fork.up);
			emu_stage_hop(stage, fork.down, NULL);
		}
		child = fork;
	}
	return !own && leaf.to_parent ? leaf : roles[own];
}

static uint32_t chain_place(const struct emu_op *op)
{
	return emu_wrap((int64_t)op->rank - emu_nccl_chain_head(op), op->ranks);
}

/* A folded chain keeps both ends, and the real rank's neighbours. Returns the next such place. */
static uint32_t next_place(const struct emu_op *op, uint32_t place)
{
	uint32_t own = chain_place(op);

	if (!is_folded(op) || place < 2 || (place + 1 >= own && place <= own))
		return place + 1;
	return place < own ? own - 1 : (uint32_t)emu_max(place + 1, op->ranks - 1);
}

static uint32_t chain_node(const struct emu_op *op, uint32_t wanted)
{
	uint32_t node = 0;

	if (!is_folded(op))
		return (emu_nccl_chain_head(op) + wanted) % op->ranks;
	for (uint32_t place = 0; place < wanted; place = next_place(op, place))
		node++;
	return node;
}

static struct emu_role chain(struct emu_stage *stage, const struct emu_op *op,
			     const struct emu_lane *lane, int64_t round_bytes)
{
	int64_t hop_ns =
		emu_max(emu_link_time(stage->model, round_bytes) - stage->model->burst_ns, 0) +
		stage->model->settings.latency_ns + stage->host_ns;
	struct emu_relay *from = emu_stage_relay(stage, chain_node(op, 0), lane);
	struct emu_role role = {};

	for (uint32_t place = 0, next; (next = next_place(op, place)) < op->ranks; place = next) {
		struct emu_relay *to = emu_stage_relay(stage, chain_node(op, next), lane);
		struct emu_hop *hop = emu_stage_hop(stage, from, to);

		if (hop)
			hop->delay_ns = (next - place - 1) * hop_ns;
		if (next == chain_place(op))
			role.from_parent = hop;
		from = to;
	}
	return role;
}

struct emu_cast emu_cast_of(const struct emu_nccl_part *part)
{
	const struct emu_op *op = &part->op;

	if (!is_folded(op))
		return (struct emu_cast){ CAST_EVERY_RANK, op->ranks, op->rank };
	if (part->algorithm == EMU_NCCL_TREE)
		return (struct emu_cast){ CAST_TREE, 2 * emu_nccl_tree_height(op->ranks),
					  real_tree_node(op) };
	return (struct emu_cast){ CAST_CHAIN + emu_nccl_chain_head(op), chain_node(op, op->ranks),
				  chain_node(op, chain_place(op)) };
}

/* The ranks that a folded chain skips lie evenly between those that it keeps. */
static int64_t lag_in_chain(const struct emu_op *chain, const int64_t *lag, uint32_t rank)
{
	uint32_t wanted = emu_wrap((int64_t)rank - chain->root, chain->ranks), place = 0, next;

	for (; (next = next_place(chain, place)) <= wanted; place = next)
		lag++;
	return place == wanted ? *lag : *lag + (lag[1] - *lag) / (next - place) * (wanted - place);
}

struct emu_nccl_lags emu_cast_lags(const struct emu_nccl_part *part,
				   const struct emu_nccl_lags *lags)
{
	const struct emu_cast cast = emu_cast_of(part);
	const struct emu_op *op = &part->op;
	const struct emu_op earlier = { EMU_OP_BROADCAST, op->ranks, op->rank,
					.root = (uint32_t)(lags->cast - CAST_CHAIN) };
	struct emu_nccl_lags recast = { .cast = cast.name };

	if (lags->cast == cast.name)
		return *lags;
	if (lags->cast < CAST_CHAIN || cast.name < CAST_CHAIN) {
		for (uint32_t node = 0; node < cast.nr_nodes; node++)
			recast.start[node] = node == cast.real ? 0 : emu_nccl_latest_lag(lags);
		return recast;
	}
	for (uint32_t node = 0, place = 0; node < cast.nr_nodes;
	     node++, place = next_place(op, place)) {
		uint32_t rank = (emu_nccl_chain_head(op) + place) % op->ranks;

		recast.start[node] = lag_in_chain(&earlier, lags->start, rank);
		recast.busy[node] = lag_in_chain(&earlier, lags->busy, rank);
	}
	return recast;
}

struct emu_role emu_cast_channel(struct emu_stage *stage, const struct emu_nccl_part *part,
				 const struct emu_lane *lane, int64_t round_bytes)
{
	if (part->algorithm != EMU_NCCL_TREE)
		return chain(stage, &part->op, lane, round_bytes);
	return is_folded(&part->op) ? folded_tree(stage, part, lane) :
				      whole_tree(stage, part, lane);
}
