// SPDX-License-Identifier: MIT
#include "daemon/route.h"

#include "libemu/fabric.h"

#define MAX_RATE ((int64_t)100 * 1000 * 1000 * 1000 * 1000)
#define MAX_BURST (1 << 30)

_Static_assert(2 * MAX_REAL_RANKS <= EMU_MAX_PORTS, "a NIC and a way into the node for each");

static uint32_t real_ranks_in(const struct daemon *daemon, uint32_t node)
{
	uint32_t count = 0;

	for_each_seat(seat, daemon)
		count += emu_node_of(&daemon->config, seat->rank) == node;
	return count;
}

void route_find(const struct group *group, const struct emu_op *op, struct emu_method method,
		struct route *route)
{
	const struct seat *seat = group->seat;
	const struct daemon *daemon = seat->daemon;
	const struct emu_config *config = &daemon->config;
	uint32_t node = emu_node_of(config, seat->rank);
	struct emu_link_settings settings;

	*route = (struct route){ .config = *config,
				 .link = daemon->link,
				 .real_sharers = 1,
				 .port = node - emu_node_of(config, daemon->rank) };
	if (config->ranks_per_node == 1)
		return;
	route->placement = emu_op_paired(op) ?
				   emu_place_pair(config, seat->rank, group->members[op->root]) :
				   emu_place_group(config, group->size, group->local);
	method.placement = route->placement;
	route->config = emu_node_view(config, op, &method);
	settings = emu_fabric_link(&route->config);
	emu_link_model_init(&route->link, &settings);
	if (route->config.share.inside)
		route->port = MAX_REAL_RANKS + seat->rank - daemon->rank;
	else
		route->real_sharers =
			emu_min(real_ranks_in(daemon, node),
				(int64_t)route->placement.local * route->placement.sharers);
}

/* A plan has each rank's share. On the port, one real rank's frames stand for several ranks'. */
void route_apply(const struct route *route, struct emu_schedule *schedule)
{
	struct emu_link_settings *link = &schedule->link;

	schedule->port = route->port;
	if (!route->placement.local)
		return;
	*link = emu_fabric_live_link(&route->config);
	link->rate_bits_per_s = emu_min(link->rate_bits_per_s * route->real_sharers, MAX_RATE);
	link->burst_bytes = emu_min(link->burst_bytes * route->real_sharers, MAX_BURST);
	schedule->detour_bits_per_s =
		emu_min(schedule->detour_bits_per_s * route->real_sharers, MAX_RATE);
}
