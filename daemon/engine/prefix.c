// SPDX-License-Identifier: MIT
#include "daemon/engine/prefix.h"

#include <arpa/inet.h>
#include <errno.h>
#include <inttypes.h>
#include <netlink/route/route.h>

#define SPARE_ADDRESSES 3 /* the block's first and last, and the real rank's */

/* RFC 2544 keeps it for benchmarks, so it is not routed on the Internet. */
static const struct prefix benchmarking = { 198u << 24 | 18 << 16, 15 };

static uint64_t size_of(struct prefix prefix)
{
	return (uint64_t)1 << (32 - prefix.length);
}

static bool overlap(struct prefix a, struct prefix b)
{
	return a.base < b.base + size_of(b) && b.base < a.base + size_of(a);
}

const char *prefix_format(struct prefix prefix, char text[PREFIX_TEXT_MAX])
{
	snprintf(text, PREFIX_TEXT_MAX, "%s/%d", inet_ntoa((struct in_addr){ htonl(prefix.base) }),
		 prefix.length);
	return text;
}

/* Looks in every table. A VPN may write its default route as two halves. */
static bool find_collision(struct nl_cache *routes, struct prefix prefix, struct prefix *other)
{
	for (struct nl_object *route = nl_cache_get_first(routes); route;
	     route = nl_cache_get_next(route)) {
		struct nl_addr *destination = rtnl_route_get_dst((struct rtnl_route *)route);
		uint32_t base;

		if (!destination || nl_addr_get_prefixlen(destination) <= 1)
			continue;
		memcpy(&base, nl_addr_get_binary_addr(destination), sizeof(base));
		*other = (struct prefix){ ntohl(base), (int)nl_addr_get_prefixlen(destination) };
		if (overlap(prefix, *other))
			return true;
	}
	return false;
}

int prefix_parse(const char *text, int64_t world, struct prefix *prefix, char why[EMU_WHY_MAX])
{
	char address[INET_ADDRSTRLEN], digits[3], extra;
	struct in_addr base;

	if (sscanf(text, "%15[0-9.]/%2[0-9]%c", address, digits, &extra) != 2 ||
	    inet_pton(AF_INET, address, &base) != 1)
		return emu_refuse(why, "--prefix: \"%s\" is not like 198.18.0.0/16", text);
	*prefix = (struct prefix){ ntohl(base.s_addr), (int)strtol(digits, NULL, 10) };
	if (prefix->length < 8 || prefix->length > 32 || prefix->base % size_of(*prefix))
		return emu_refuse(why, "--prefix: %s is not the start of a block of /8 or less",
				  text);
	if (!(prefix->base >> 24) || prefix->base >> 24 == IN_LOOPBACKNET ||
	    prefix->base >= INADDR_UNSPEC_GROUP)
		return emu_refuse(why, "--prefix: %s cannot be routed", text);
	if (size_of(*prefix) < (uint64_t)world + SPARE_ADDRESSES)
		return emu_refuse(why,
				  "--prefix: %s is too small; %" PRId64 " ranks need %" PRId64
				  " addresses",
				  text, world, world + SPARE_ADDRESSES);
	return 0;
}

static int take_wanted(struct nl_cache *routes, const char *wanted, int64_t world,
		       struct prefix *prefix, char why[EMU_WHY_MAX])
{
	char text[PREFIX_TEXT_MAX];
	struct prefix other;

	if (prefix_parse(wanted, world, prefix, why))
		return -1;
	if (!find_collision(routes, *prefix, &other))
		return 0;
	return emu_refuse(why, "--prefix: %s collides with this host's route to %s", wanted,
			  prefix_format(other, text));
}

static int take_free(struct nl_cache *routes, int64_t world, struct prefix *prefix,
		     char why[EMU_WHY_MAX])
{
	char range[PREFIX_TEXT_MAX], text[PREFIX_TEXT_MAX];
	struct prefix other = benchmarking;

	*prefix = (struct prefix){ benchmarking.base, 24 };
	while (size_of(*prefix) < (uint64_t)world + SPARE_ADDRESSES)
		prefix->length--;
	prefix_format(benchmarking, range);
	if (prefix->length < benchmarking.length)
		return emu_refuse(why, "%s is too small for this world; give a /%d with --prefix",
				  range, prefix->length);
	for (; overlap(*prefix, benchmarking); prefix->base += size_of(*prefix))
		if (!find_collision(routes, *prefix, &other))
			return 0;
	return emu_refuse(why,
			  "the peers' range %s collides with this host's route to %s; give an "
			  "unused /%d with --prefix",
			  range, prefix_format(other, text), prefix->length);
}

int prefix_choose(struct netlink *routes, const char *wanted, int64_t world, struct prefix *prefix,
		  char why[EMU_WHY_MAX])
{
	struct nl_cache *cache;
	int err;

	nl_socket_disable_seq_check(routes->socket);
	err = rtnl_route_alloc_cache(routes->socket, AF_INET, 0, &cache);
	if (err) {
		emu_refuse(why, "cannot read this host's routes: %s", nl_geterror(err));
		return -EIO;
	}
	err = *wanted ? take_wanted(cache, wanted, world, prefix, why) :
			take_free(cache, world, prefix, why);
	nl_cache_free(cache);
	return err ? -EINVAL : 0;
}
