// SPDX-License-Identifier: MIT
#include "libemu/view.h"

#include <math.h>

#include "libemu/nccl/task.h"
#include "libemu/nccl/tree.h"
#include "libemu/parallel.h"

/* What NCCL has under way on a hop: the buffers of its two channels, or their TCP windows. */
#define NCCL_WINDOW_BITS (2 * 8.0 * EMU_STOCK_SEND_BUFFER)

bool emu_is_gradient(const struct emu_config *config, const struct emu_op *op,
		     struct emu_placement placement)
{
	struct emu_axis tensor = emu_parallel_axis(config, 0, EMU_AXIS_TENSOR);

	if (op->ranks == tensor.size &&
	    (uint32_t)emu_place(config, op, placement).stride == tensor.stride)
		return false;
	return (op->kind == EMU_OP_ALL_REDUCE || op->kind == EMU_OP_REDUCE_SCATTER) &&
	       op->width > 1 && op->bytes / op->width >= (uint64_t)config->compression.min_elements;
}

static enum emu_shape shape_of(const struct emu_op *op, const struct emu_method *method)
{
	switch (op->kind) {
	case EMU_OP_SEND:
	case EMU_OP_RECV:
		return EMU_SHAPE_PAIR;
	case EMU_OP_ALL_TO_ALL:
		return EMU_SHAPE_ALL_TO_ALL;
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return EMU_SHAPE_ROOTED;
	case EMU_OP_BARRIER:
	case EMU_OP_BROADCAST:
		return method->library == EMU_GLOO ? EMU_SHAPE_DOUBLING : EMU_SHAPE_RING;
	default:
		return method->algorithms == 1u << EMU_NCCL_TREE ? EMU_SHAPE_TREE :
		       method->algorithms == 1u << EMU_NCCL_PAT	 ? EMU_SHAPE_DOUBLING :
								   EMU_SHAPE_RING;
	}
}

/* NCCL spreads a group over the NICs beside its GPUs. Each of Gloo's ranks has one interface. */
double emu_view_nics(const struct emu_config *config, const struct emu_op *op,
		     const struct emu_method *method)
{
	struct emu_placement placement = emu_place(config, op, method->placement);
	double per_rank = (double)emu_nics(config) / config->ranks_per_node;
	enum emu_shape shape = shape_of(op, method);
	bool gloo = method->library == EMU_GLOO;
	bool one_sender = shape == EMU_SHAPE_ROOTED || (gloo && shape == EMU_SHAPE_RING);
	double usable = (one_sender ? 1 : placement.local) * (gloo ? fmin(per_rank, 1) : per_rank);

	return fmin(fmax(usable, 1), (double)emu_nics(config) / emu_max(placement.sharers, 1));
}

/* How many times what one rank sends, or the root moves, leaves the node for each group. */
static double nic_load(const struct emu_op *op, const struct emu_method *method, double local)
{
	double remote = (op->ranks - local) / (op->ranks - 1);

	switch (op->kind) {
	case EMU_OP_ALL_TO_ALL:
		return local * remote;
	case EMU_OP_GATHER:
	case EMU_OP_SCATTER:
		return remote;
	case EMU_OP_BARRIER:
		return local;
	case EMU_OP_BROADCAST:
		/* Gloo's tree fills the root's node first, and each rank there then sends across.
		 */
		return method->library == EMU_GLOO ? local : 1;
	default:
		return 1;
	}
}

/*
 * Gloo's rings go at the pace of their slowest hop, since each waits for its receiver. NCCL's pass
 * through the node, and its trees join the nodes and have a chain inside each.
 */
static double crossing(const struct emu_op *op, const struct emu_method *method,
		       enum emu_shape shape, uint32_t local)
{
	if (method->library != EMU_NCCL || shape >= EMU_SHAPE_PAIR)
		return 1;
	if (shape == EMU_SHAPE_RING)
		return 1.0 / local;
	return (double)emu_nccl_tree_height(emu_div_up(op->ranks, local)) /
	       emu_nccl_tree_height(op->ranks);
}

static struct emu_flows flows_of(const struct emu_config *config, const struct emu_op *op,
				 const struct emu_method *method, enum emu_shape shape)
{
	struct emu_placement placement = emu_place(config, op, method->placement);
	uint32_t first = emu_node_of(config, placement.first), other;
	struct emu_flows flows = {
		.shape = shape,
		.first = first,
		.stride = emu_max(abs(placement.stride) / config->ranks_per_node, 1),
		.nodes = emu_div_up(op->ranks, placement.local),
		.nics = emu_view_nics(config, op, method) * placement.sharers,
		/* NCCL first passes its data to the GPU on the receiver's rail. */
		.off_rail = config->fabric.topology == EMU_TOPOLOGY_RAIL &&
			    method->library == EMU_GLOO &&
			    (placement.local > 1 || placement.stride % config->ranks_per_node),
	};

	flows.lanes = emu_max(placement.sharers, (int64_t)ceil(flows.nics));
	if (shape != EMU_SHAPE_PAIR)
		return flows;
	other = emu_node_of(config, placement.first + placement.stride);
	flows.first = emu_min(first, other);
	flows.stride = emu_max(emu_max(first, other) - flows.first, 1);
	flows.nodes = 2;
	return flows;
}

static void limit_to(struct emu_share *share, double bits_per_s)
{
	int64_t limit = llround(fmin(fmax(bits_per_s, 1), EMU_NEVER));

	share->limit_bits_per_s = emu_min(share->limit_bits_per_s ?: limit, limit);
}

/* Without GPUDirect, the sender and the receiver each pass a message through the host's memory. */
static void add_nccl_limits(const struct emu_config *config, double nics,
			    const struct emu_bottleneck *bottleneck, struct emu_share *share)
{
	if (config->transport == EMU_TRANSPORT_RDMA && !config->gpudirect) {
		limit_to(share, nics * config->staging_rate_bits_per_s);
		share->farther_ns += 2 * config->staging_latency_ns;
	}
	if (bottleneck->farthest_ns &&
	    (config->window == EMU_WINDOW_TCP || config->transport == EMU_TRANSPORT_RDMA))
		limit_to(share, fmax(nics, 1) * NCCL_WINDOW_BITS * 1e9 /
					(2 * (config->latency_ns + bottleneck->farthest_ns)));
}

int emu_view_as(const struct emu_config *config, const struct emu_op *op,
		const struct emu_method *method, enum emu_shape shape, struct emu_config *view)
{
	struct emu_placement placement = emu_place(config, op, method->placement);
	bool gradient = method->gradient || emu_is_gradient(config, op, placement);
	struct emu_share *share = &view->share;
	struct emu_bottleneck bottleneck;
	struct emu_flows flows;
	double nics, speed;
	int err;

	*view = *config;
	*share = (struct emu_share){ .inside = config->ranks_per_node > 1 &&
					       emu_stays_inside(op, placement) };
	if (emu_stays_inside(op, placement) || emu_fabric_is_plain(config))
		return 0;
	flows = flows_of(config, op, method, shape);
	err = emu_topology_solve(config, &flows, &bottleneck);
	nics = emu_view_nics(config, op, method) / nic_load(op, method, placement.local);
	speed = gradient ? (double)config->compression.nic_ratio / EMU_ONCE : 1;

	share->rate = nics * speed * config->efficiency / EMU_WHOLE;
	share->crossing = crossing(op, method, shape, placement.local);
	share->farther_ns =
		method->library == EMU_NCCL ? bottleneck.farther_ns : bottleneck.farthest_ns;
	share->farther_ns += gradient ? config->compression.nic_latency_ns : 0;
	if (bottleneck.rate < 1)
		limit_to(share, nics * speed * bottleneck.rate * config->rate_bits_per_s);
	if (method->library == EMU_NCCL)
		add_nccl_limits(config, nics, &bottleneck, share);
	return err;
}

int emu_view(const struct emu_config *config, const struct emu_op *op,
	     const struct emu_method *method, struct emu_config *view)
{
	return emu_view_as(config, op, method, shape_of(op, method), view);
}

int emu_view_worst_link(const struct emu_config *view, const struct emu_op *op,
			struct emu_placement placement, struct emu_link_model *link)
{
	struct emu_link_settings settings = emu_fabric_link(view);
	struct emu_path worst = emu_fabric_path(view, NULL);

	placement = emu_place(view, op, placement);
	for (size_t i = 0; i < view->nr_peers; i++)
		if (emu_placement_meets(op, placement, view->peers[i].first, view->peers[i].last))
			emu_path_worsen(&worst, emu_fabric_path(view, &view->peers[i]));
	settings.rate_bits_per_s = worst.rate_bits_per_s;
	settings.latency_ns = worst.latency_ns;
	return emu_link_model_init(link, &settings);
}
