/* SPDX-License-Identifier: MIT */
/* The cluster's addresses behind a virtual NIC, which must not be anyone else's. */
#ifndef DAEMON_ENGINE_PREFIX_H
#define DAEMON_ENGINE_PREFIX_H

#include "daemon/engine/netlink.h"

#define PREFIX_TEXT_MAX 20

/* In host order. The real rank has the second address, and rank r's peer the (r + 3)th. */
struct prefix {
	uint32_t base;
	int length;
};

static inline uint32_t prefix_real_address(struct prefix prefix)
{
	return prefix.base + 1;
}

static inline uint32_t prefix_first_peer(struct prefix prefix)
{
	return prefix.base + 2;
}

const char *prefix_format(struct prefix prefix, char text[PREFIX_TEXT_MAX]);
/* Returns 0, or -1 with the cause in @why. */
int prefix_parse(const char *text, int64_t world, struct prefix *prefix, char why[EMU_WHY_MAX]);

/*
 * Takes @wanted, or if that is empty the first block of the benchmarking range that is free.
 * Returns 0, or -EINVAL or another negative errno with the cause in @why.
 */
int prefix_choose(struct netlink *routes, const char *wanted, int64_t world, struct prefix *prefix,
		  char why[EMU_WHY_MAX]);

#endif
