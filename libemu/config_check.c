// SPDX-License-Identifier: MIT
/* Whether the settings make sense together. */
#include "libemu/config_private.h"

#include <inttypes.h>

#include "libemu/topology.h"

/* Ends a message about a clash with the world. */
static const char *describe_world(const struct emu_config *config,
				  const struct emu_origins *origins, char text[EMU_WHY_MAX])
{
	const char *where = origins->where[EMU_OPTION_WORLD];

	snprintf(text, EMU_WHY_MAX, "world = %" PRId64 "%s%.200s%s", config->world,
		 where ? " (" : "", where ?: "", where ? ")" : "");
	return text;
}

static int check_groups(const struct emu_config *config, const struct emu_origins *origins,
			const char *world, FILE *errors)
{
	int blamed =
		config->pp > 1 && config->world % config->tp == 0 ? EMU_OPTION_PP : EMU_OPTION_TP;
	int count = 0;

	if (!origins->refused[EMU_OPTION_RANKS_PER_NODE] && config->world % config->ranks_per_node)
		count += emu_complain(errors, origins->where[EMU_OPTION_RANKS_PER_NODE],
				      "ranks_per_node = %" PRId64 " does not divide %s",
				      config->ranks_per_node, world);
	if (!origins->refused[blamed] && config->world % (config->tp * config->pp))
		count += emu_complain(errors, origins->where[blamed],
				      "tp * pp = %" PRId64 " * %" PRId64 " does not divide %s",
				      config->tp, config->pp, world);
	else if (!origins->refused[blamed] &&
		 config->world / (config->tp * config->pp) % (config->cp * config->ep))
		count += emu_complain(
			errors, origins->where[config->ep > 1 ? EMU_OPTION_EP : EMU_OPTION_CP],
			"tp * cp * ep * pp = %" PRId64 " * %" PRId64 " * %" PRId64 " * %" PRId64
			" does not divide %s",
			config->tp, config->cp, config->ep, config->pp, world);
	return count;
}

static int check_peer(const struct emu_config *config, int64_t rank, const char *origin,
		      const char *world, FILE *errors)
{
	if (rank < config->world)
		return 0;
	return emu_complain(errors, origin,
			    "peer %" PRId64 " is outside ranks 0 to %" PRId64 " of %s", rank,
			    config->world - 1, world);
}

static int check_peers(const struct emu_config *config, const struct emu_origins *origins,
		       const char *world, FILE *errors)
{
	int count = 0;

	for (size_t i = 0; i < origins->nr_peers; i++)
		count += check_peer(config, origins->peers[i].last, origins->peers[i].where, world,
				    errors);
	/* Ranges that a program filled in by itself have no origin. */
	if (!count && config->nr_peers)
		count += check_peer(config, config->peers[config->nr_peers - 1].last, NULL, world,
				    errors);
	return count;
}

static int check_fabric(const struct emu_config *config, const struct emu_origins *origins,
			FILE *errors)
{
	const struct emu_fabric_config *fabric = &config->fabric;
	int64_t nodes = config->world / config->ranks_per_node, nics = emu_nics(config);
	char *const *where = origins->where;

	if (config->ranks_per_node % nics && nics % config->ranks_per_node)
		return emu_complain(errors, where[EMU_OPTION_NICS],
				    "%" PRId64
				    " NICs cannot be shared evenly by ranks_per_node = %" PRId64,
				    nics, config->ranks_per_node);
	if (nodes % fabric->sites)
		return emu_complain(errors, where[EMU_OPTION_SITES],
				    "%" PRId64 " sites cannot share %" PRId64 " nodes evenly",
				    fabric->sites, nodes);
	if (fabric->topology == EMU_TOPOLOGY_RAIL && nics < 2)
		return emu_complain(
			errors, where[EMU_OPTION_TOPOLOGY],
			"rails need several NICs in a node; set node.nics and cluster.ranks_per_node");
	if (!emu_has_leaves(config))
		return 0;
	if (fabric->topology != EMU_TOPOLOGY_RAIL && fabric->leaf_ports % nics)
		return emu_complain(errors, where[EMU_OPTION_LEAF_PORTS],
				    "leaf_ports = %" PRId64 " cannot be filled by nodes of %" PRId64
				    " NICs",
				    fabric->leaf_ports, nics);
	if (fabric->uplinks > fabric->leaf_ports)
		return emu_complain(errors, where[EMU_OPTION_UPLINKS],
				    "a leaf cannot have more uplinks (%" PRId64
				    ") than leaf_ports (%" PRId64 ")",
				    fabric->uplinks, fabric->leaf_ports);
	return 0;
}

static int check_conditions(const struct emu_config *config, FILE *errors)
{
	int count = 0;

	for (const struct emu_peer_config *peer = config->peers;
	     peer && peer < config->peers + config->nr_peers; peer++)
		if (peer->stall_for_ns != EMU_AUTO && peer->stalls_ns == EMU_AUTO)
			count += emu_complain(errors, NULL,
					      "peer %" PRId64
					      " has stall_for, but not stalls, which says when",
					      peer->first);
	if (config->plugin_argument && !config->plugin_path)
		count += emu_complain(errors, NULL, "[plugin] has an argument, but no path");
	return count;
}

int emu_config_check(const struct emu_config *config, FILE *errors)
{
	static const struct emu_origins unknown;
	const struct emu_origins *origins = config->origins ?: &unknown;
	char world[EMU_WHY_MAX];
	int count;

	if (origins->refused[EMU_OPTION_WORLD])
		return 0;
	if (!config->world)
		return emu_complain(errors, NULL,
				    "the number of ranks is missing; give "
				    "--world N, or world = N in [cluster]");
	describe_world(config, origins, world);
	count = check_groups(config, origins, world, errors);
	if (!count && !origins->refused[EMU_OPTION_RANKS_PER_NODE])
		count = check_fabric(config, origins, errors);
	return count + check_peers(config, origins, world, errors) +
	       check_conditions(config, errors);
}
