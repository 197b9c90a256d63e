// SPDX-License-Identifier: MIT
#include "daemon/route.h"

#include "daemon/plans.h"
#include "libemu/nccl/direct.h"

#define MAX_RATE ((int64_t)100 * 1000 * 1000 * 1000 * 1000)
#define MAX_BURST (1 << 30)
#define MEMOS 4096

_Static_assert(2 * MAX_REAL_RANKS <= EMU_MAX_PORTS, "a NIC and a way into the node for each");

static const struct emu_link_settings unlimited = { .rate_bits_per_s = MAX_RATE, .mss = 65536 };

/* A share takes a pass over all nodes, and a time a simulation. */
struct memo {
	uint64_t digest;
	bool shared, timed;
	struct emu_share share;
	struct emu_op_time time;
};

struct routes {
	uint64_t generation;
	struct memo memos[MEMOS];
};

struct routes *routes_create(void)
{
	return calloc(1, sizeof(struct routes));
}

void routes_forget(struct routes *routes)
{
	routes->generation++;
}

static struct memo *memo_of(const struct daemon *daemon, const struct emu_op *op,
			    const struct emu_method *method)
{
	uint64_t digest = digest_bytes(digest_bytes(daemon->routes->generation, op, sizeof(*op)),
				       method, sizeof(*method));
	struct memo *memo = &daemon->routes->memos[digest % MEMOS];

	if (memo->digest != digest)
		*memo = (struct memo){ .digest = digest };
	return memo;
}

static struct emu_placement place(const struct group *group, const struct emu_op *op)
{
	const struct emu_config *config = &group->seat->daemon->config;
	uint32_t ends[] = { group->members[0], group->members[group->size - 1] };

	if (emu_op_paired(op))
		return emu_place_pair(config, group->seat->rank, group->members[op->root]);
	return emu_place_group(config, group->size, group->local, emu_min(ends[0], ends[1]),
			       llabs((int64_t)ends[1] - ends[0]) / emu_max(group->size - 1, 1));
}

static uint32_t real_ranks_in(const struct daemon *daemon, uint32_t node)
{
	uint32_t count = 0;

	for_each_seat(seat, daemon)
		count += emu_node_of(&daemon->config, seat->rank) == node;
	return count;
}

bool route_is_dictated(const struct group *group, const struct emu_op *op, struct emu_method method)
{
	method.placement = place(group, op);
	return emu_is_dictated(&group->seat->daemon->config, op, &method);
}

static int find_share(const struct daemon *daemon, const struct emu_op *op,
		      const struct emu_method *method, struct emu_config *view)
{
	struct memo *memo = memo_of(daemon, op, method);
	int err = 0;

	if (!memo->shared) {
		err = emu_view(&daemon->config, op, method, view);
		memo->share = view->share;
		memo->shared = !err;
	}
	view->share = memo->share;
	return err;
}

int route_find(const struct group *group, const struct emu_op *op, struct emu_method method,
	       bool dictated, struct route *route)
{
	const struct seat *seat = group->seat;
	const struct daemon *daemon = seat->daemon;
	const struct emu_config *config = &daemon->config;
	uint32_t node = emu_node_of(config, seat->rank);
	struct emu_link_settings settings;
	int err = 0;

	*route = (struct route){ .config = *config,
				 .link = daemon->link,
				 .real_sharers = 1,
				 .port = node - emu_node_of(config, daemon->rank),
				 .dictated = dictated };
	if (!dictated && (daemon->engine->mode == EMU_MODE_PACKET || emu_fabric_is_plain(config)))
		return 0;
	route->placement = method.placement = place(group, op);
	/* As inside a node, no peer's link then counts. */
	route->config.share.inside = dictated;
	if (!dictated)
		err = find_share(daemon, op, &method, &route->config);
	if (route->config.share.inside)
		route->port = MAX_REAL_RANKS + seat->rank - daemon->rank;
	else
		route->real_sharers =
			emu_max(emu_min(real_ranks_in(daemon, node),
					(int64_t)route->placement.local * route->placement.sharers),
				1);
	settings = dictated ? unlimited : emu_fabric_link(&route->config);
	return err ?: emu_link_model_init(&route->link, &settings);
}

int route_time(const struct group *group, const struct emu_op *op, struct emu_method method,
	       struct emu_op_time *time)
{
	const struct daemon *daemon = group->seat->daemon;
	struct memo *memo;
	int err = 0;

	method.placement = place(group, op);
	/* What NCCL has chosen for sockets says nothing of its choice without them. */
	if (emu_nccl_is_direct(&daemon->config, op, &method))
		method.algorithms = method.protocols = 0;
	memo = memo_of(daemon, op, &method);
	if (!memo->timed) {
		struct emu_config config = daemon->config;

		/* The real rank's own host time shows in the run. */
		config.host_delay_ns = emu_max(config.host_delay_ns, 0);
		err = emu_collective_time(&config, op, &method, &memo->time);
	}
	memo->timed = !err;
	*time = memo->time;
	return err;
}

int64_t route_reserve(const struct group *group, const struct emu_op_time *time, int64_t begin)
{
	struct emu_bookings *bookings = &group->seat->bookings[time->link_ns != 0];

	return begin + emu_book(bookings, begin, time->busy_ns) + time->rank_ns;
}

/* A plan has each rank's share. On the port, one real rank's frames stand for several ranks'. */
void route_apply(const struct route *route, struct emu_schedule *schedule)
{
	struct emu_link_settings *link = &schedule->link;

	schedule->port = route->port;
	if (!route->placement.local)
		return;
	*link = route->dictated ? unlimited : emu_fabric_live_link(&route->config);
	link->rate_bits_per_s = emu_min(link->rate_bits_per_s * route->real_sharers, MAX_RATE);
	link->burst_bytes = emu_min(link->burst_bytes * route->real_sharers, MAX_BURST);
	schedule->detour_bits_per_s =
		emu_min(schedule->detour_bits_per_s * route->real_sharers, MAX_RATE);
}
