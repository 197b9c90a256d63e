// SPDX-License-Identifier: MIT
#include "libemu/predict/network.h"

#include <math.h>

#include "libemu/array.h"
#include "libemu/nccl/direct.h"
#include "libemu/stragglers.h"
#include "libemu/view.h"

/* At knot k, each rank's part of the operation has 2^k bytes. */
#define FIRST_KNOT 3
#define KNOTS 40
/* Sockets are simulated packet by packet, and beyond both of these their time grows evenly. */
#define SIMULATED_BYTES (32 << 20)
#define SIMULATED_KNOT 17
#define DRAWS 1024

struct emu_curve {
	struct emu_curve *next;
	struct emu_traffic traffic;
	struct emu_op op;
	struct emu_method method;
	enum emu_way way;
	int last_knot;
	double seconds[KNOTS]; /* 0 until it is needed */
};

static void find_stragglers(struct emu_network *network)
{
	const struct emu_config *cluster = &network->cluster;
	struct emu_path worst = emu_fabric_path(cluster, NULL);

	for (size_t i = 0; i < cluster->nr_peers; i++) {
		const struct emu_peer_config *peer = &cluster->peers[i];
		struct emu_path path = emu_fabric_path(cluster, peer);

		network->slowdown = fmax(network->slowdown, (double)peer->slowdown / EMU_ONCE);
		network->delay_s = fmax(network->delay_s, peer->delay_ns / 1e9);
		if (path.rate_bits_per_s < worst.rate_bits_per_s ||
		    path.latency_ns > worst.latency_ns || path.jitter_ns > worst.jitter_ns ||
		    path.loss_ppb > worst.loss_ppb)
			network->worst_rank = (uint32_t)peer->first;
		emu_path_worsen(&worst, path);
	}
	for (int step = 0; cluster->stragglers.scale_ns && step < DRAWS; step++)
		network->step_delay_s += emu_stragglers_draw(cluster, step) / 1e9 / DRAWS;
}

void emu_network_init(struct emu_network *network, const struct emu_config *cluster,
		      enum emu_library library)
{
	*network = (struct emu_network){ .cluster = *cluster, .library = library, .slowdown = 1 };
	/* Or a group like [parallel]'s tensor one would be taken to have no gradients. */
	network->cluster.tp = 1;
	find_stragglers(network);
}

void emu_network_free(struct emu_network *network)
{
	for (size_t i = 0; i < EMU_LENGTH(network->curves); i++) {
		for (struct emu_curve *curve; (curve = network->curves[i]); free(curve))
			network->curves[i] = curve->next;
	}
	for (struct emu_route *route; (route = network->routes); free(route))
		network->routes = route->next;
}

static uint32_t place_of(const struct emu_network *network, struct emu_ranks ranks)
{
	return network->worst_rank / ranks.stride % ranks.count;
}

static uint32_t first_of(const struct emu_network *network, struct emu_ranks ranks)
{
	return network->worst_rank - place_of(network, ranks) * ranks.stride;
}

/* Where groups do not fill a node evenly, some lie across two, and the others wait for those. */
static struct emu_placement place(const struct emu_network *network, struct emu_ranks ranks)
{
	const struct emu_config *cluster = &network->cluster;
	uint32_t span = ranks.count * ranks.stride, first = first_of(network, ranks);

	if (span < cluster->ranks_per_node && cluster->ranks_per_node % span &&
	    cluster->world > cluster->ranks_per_node)
		return emu_place_group(cluster, ranks.count, (ranks.count + 1) / 2, first,
				       ranks.stride);
	return emu_place_run(cluster, ranks.count, first, ranks.stride);
}

static void begin_curve(const struct emu_network *network, struct emu_curve *curve)
{
	const struct emu_config *cluster = &network->cluster;
	struct emu_traffic traffic = curve->traffic;
	bool direct;

	/* The model follows one rank, whose own [peer] section would not count. */
	curve->op = (struct emu_op){ traffic.kind, traffic.ranks.count,
				     !place_of(network, traffic.ranks), .width = traffic.width };
	if (network->library == EMU_GLOO && traffic.kind == EMU_OP_REDUCE_SCATTER)
		curve->op.kind = EMU_OP_ALL_REDUCE;
	curve->method = (struct emu_method){ .library = network->library,
					     .placement = place(network, traffic.ranks) };
	direct = emu_nccl_is_direct(cluster, &curve->op, &curve->method);
	curve->way = !direct						   ? EMU_WAY_SOCKETS :
		     emu_stays_inside(&curve->op, curve->method.placement) ? EMU_WAY_INSIDE :
									     EMU_WAY_RDMA;
	curve->last_knot = direct && !emu_fabric_has_what_ifs(cluster) ?
				   KNOTS - 1 :
				   emu_max(ilogb(SIMULATED_BYTES / (double)traffic.ranks.count) + 1,
					   SIMULATED_KNOT);
}

static struct emu_curve *find_curve(struct emu_network *network, struct emu_traffic traffic)
{
	uint32_t hash = (traffic.ranks.count * 2654435761u + traffic.ranks.stride * 40503u +
			 traffic.kind * 97u) *
			2654435761u;
	struct emu_curve **chain = &network->curves[(hash >> 16) % EMU_LENGTH(network->curves)];
	struct emu_curve *curve = *chain;

	while (curve && memcmp(&curve->traffic, &traffic, sizeof(traffic)) != 0)
		curve = curve->next;
	if (curve)
		return curve;
	curve = calloc(1, sizeof(*curve));
	if (!curve) {
		network->err = -ENOMEM;
		return NULL;
	}
	*curve = (struct emu_curve){ .next = *chain, .traffic = traffic };
	begin_curve(network, curve);
	*chain = curve;
	return curve;
}

static double time_at(struct emu_network *network, struct emu_curve *curve, int knot)
{
	struct emu_op_time time;

	if (curve->seconds[knot] || network->err)
		return curve->seconds[knot];
	curve->op.bytes = (uint64_t)curve->op.ranks << knot;
	network->err = emu_collective_time(&network->cluster, &curve->op, &curve->method, &time);
	if (!network->err)
		curve->seconds[knot] = emu_max(time.all_ns, 1) / 1e9;
	return curve->seconds[knot];
}

double emu_network_time(struct emu_network *network, struct emu_traffic traffic, double bytes,
			enum emu_way *way)
{
	struct emu_curve *curve =
		traffic.ranks.count > 1 && bytes > 0 ? find_curve(network, traffic) : NULL;
	double part = bytes / traffic.ranks.count, low, high, beyond;
	int knot;

	*way = curve ? curve->way : EMU_WAY_SOCKETS;
	if (!curve)
		return 0;
	knot = emu_min(emu_max(ilogb(part), FIRST_KNOT), curve->last_knot - 1);
	beyond = part / (double)(UINT64_C(1) << knot) - 1;
	low = time_at(network, curve, knot);
	if (beyond <= 0)
		return low;
	high = time_at(network, curve, knot + 1);
	/* A change of algorithm can make the larger one quicker, which is no trend. */
	return beyond > 1 && high < low ? high * (beyond + 1) / 2 : low + (high - low) * beyond;
}

/* Hops that each span a leaf meet like switches, and solving their flows takes long. */
static bool are_hops_alike(const struct emu_config *cluster, struct emu_ranks stages)
{
	return !cluster->nr_peers && cluster->fabric.sites == 1 &&
	       stages.stride >= emu_nodes_per_leaf(cluster) * cluster->ranks_per_node;
}

static int trace_route(const struct emu_network *network, struct emu_route *route)
{
	uint32_t first = first_of(network, route->stages), count = route->stages.count;
	bool alike = are_hops_alike(&network->cluster, route->stages);

	for (uint32_t i = 0; i < count; i++) {
		struct emu_link_model *link = &route->links[i];
		int err = 0;
		double byte_s;

		if (alike && i && i + 1 < count)
			*link = route->links[0];
		else
			err = emu_hop_link(&network->cluster, network->library,
					   first + i * route->stages.stride,
					   first + (i + 1) % count * route->stages.stride, link);
		if (err || i + 1 == count)
			return err;
		byte_s = emu_link_time(link, SIMULATED_BYTES) / 1e9 / SIMULATED_BYTES;
		route->byte_s += byte_s / (count - 1);
		route->latency_s += link->settings.latency_ns / 1e9 / (count - 1);
		route->worst_byte_s = fmax(route->worst_byte_s, byte_s);
		route->worst_latency_s =
			fmax(route->worst_latency_s, link->settings.latency_ns / 1e9);
	}
	return 0;
}

const struct emu_route *emu_network_route(struct emu_network *network, struct emu_ranks stages)
{
	struct emu_route *route = network->routes;

	while (route &&
	       (route->stages.count != stages.count || route->stages.stride != stages.stride))
		route = route->next;
	if (!route && !network->err) {
		route = calloc(1, sizeof(*route) + stages.count * sizeof(*route->links));
		if (route) {
			*route = (struct emu_route){ .next = network->routes, .stages = stages };
			network->routes = route;
		}
		network->err = route ? trace_route(network, route) : -ENOMEM;
	}
	return network->err ? NULL : route;
}
