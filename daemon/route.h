/* SPDX-License-Identifier: MIT */
/* The link that an operation gets, by where its ranks are. */
#ifndef DAEMON_ROUTE_H
#define DAEMON_ROUTE_H

#include "daemon/group.h"
#include "libemu/core/schedule.h"
#include "libemu/node.h"

struct route {
	struct emu_placement placement; /* zeros with one rank on a node */
	struct emu_config config;	/* a view */
	struct emu_link_model link;	/* of that, for plans */
	uint32_t port;
	uint32_t real_sharers; /* whose own traffic takes its part of that port */
};

/* For a group whose members have been checked. Ignores @method's placement. */
void route_find(const struct group *group, const struct emu_op *op, struct emu_method method,
		struct route *route);

/* Gives a schedule that was planned for route->link its port, and the link that the engine needs.
 */
void route_apply(const struct route *route, struct emu_schedule *schedule);

#endif
