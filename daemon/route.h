/* SPDX-License-Identifier: MIT */
/*
 * The link that an operation gets, by where its ranks are. If its time is dictated, that link has
 * no limit, and the engine holds the last frame back instead.
 */
#ifndef DAEMON_ROUTE_H
#define DAEMON_ROUTE_H

#include "daemon/group.h"
#include "libemu/core/schedule.h"
#include "libemu/view.h"

struct route {
	struct emu_placement placement; /* zeros if it has [link] as it is */
	struct emu_config config;	/* a view */
	struct emu_link_model link;	/* of that, for plans */
	uint32_t port;
	uint32_t real_sharers; /* whose own traffic takes its part of that port */
	bool dictated;
};

/* What has been worked out for the links as they are. NULL without memory. */
struct routes *routes_create(void);
void routes_forget(struct routes *routes);

/* For a group whose members have been checked. These ignore @method's placement. */
bool route_is_dictated(const struct group *group, const struct emu_op *op,
		       struct emu_method method);
/* These return 0 or a negative errno. */
int route_find(const struct group *group, const struct emu_op *op, struct emu_method method,
	       bool dictated, struct route *route);
int route_time(const struct group *group, const struct emu_op *op, struct emu_method method,
	       struct emu_op_time *time);

/* When a dictated operation that all ranks have come to at @begin ends, behind the earlier ones. */
int64_t route_reserve(const struct group *group, const struct emu_op_time *time, int64_t begin);

/* Gives a schedule that was planned for route->link its port, and the link that the engine needs.
 */
void route_apply(const struct route *route, struct emu_schedule *schedule);

#endif
