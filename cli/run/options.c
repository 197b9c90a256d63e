// SPDX-License-Identifier: MIT
#include "cli/run/options.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/module.h"
#include "libemu/fabric.h"

#define DEFAULT_PATIENCE_NS ((int64_t)10 * 1000 * 1000 * 1000)

enum {
	ENGINE_AUTO,
	ENGINE_KERNEL,
	ENGINE_USER,
	ENGINES
};

int parse_positive(const char *flag, value_parser *parse, int64_t *value)
{
	if (parse_flag(flag, parse, optarg, value))
		return EXIT_USAGE;
	if (!*value)
		say("%s: must be more than 0", flag);
	return *value ? 0 : EXIT_USAGE;
}

static int parse_ranks(struct daemon_orders *orders)
{
	char *first = strndupa(optarg, EMU_UNIT_MAX),
	     *dash = *first ? strchr(first + 1, '-') : NULL;
	int64_t last;

	orders->real_ranks = 0;
	if (!dash)
		return parse_flag("--rank", emu_parse_count, optarg, &orders->rank);
	*dash = '\0';
	if (parse_flag("--rank", emu_parse_count, first, &orders->rank) ||
	    parse_flag("--rank", emu_parse_count, optarg + (dash + 1 - first), &last))
		return EXIT_USAGE;
	if (last < orders->rank) {
		say("--rank: the range runs backwards");
		return EXIT_USAGE;
	}
	orders->real_ranks = emu_min(last - orders->rank, EMU_MAX_WORLD) + 1;
	return 0;
}

static int copy_text(const char *origin, const char *text, char *copy, size_t size)
{
	if ((size_t)snprintf(copy, size, "%s", text) < size)
		return 0;
	say("%s: \"%.20s...\" is too long", origin, text);
	return EXIT_USAGE;
}

int launch_option(int option, char **argv, const struct option *options,
		  struct launch_request *request, struct launch *launch)
{
	static const char *const engines[ENGINES] = { "auto", "kernel", "user" };
	struct daemon_orders *orders = &launch->orders;

	switch (option) {
	case OPTION_RANK:
		return parse_ranks(orders);
	case OPTION_ENGINE:
		request->engine = parse_choice("--engine", optarg, engines, ENGINES);
		return request->engine < 0 ? EXIT_USAGE : 0;
	case OPTION_PREFIX:
		return copy_text("--prefix", optarg, orders->prefix, sizeof(orders->prefix));
	case OPTION_WATCHDOG:
		return parse_positive("--watchdog", emu_parse_time, &orders->patience_ns);
	case OPTION_SPIN:
		orders->spin = true;
		return 0;
	case OPTION_OUT:
		request->out = optarg;
		return 0;
	case 'h':
		request->help = true;
		return 0;
	default:
		if (cluster_flag(&request->cluster, option, optarg))
			return 0;
		request->garbled = true;
		return bad_option(option, argv, options);
	}
}

static const char *kernel_obstacle(int wanted, const struct daemon_orders *orders)
{
	if (wanted == ENGINE_USER)
		return "--engine is user";
	return orders->spin ? "--spin is for the user engine" : module_obstacle();
}

static int choose_engine(int wanted, struct launch *launch)
{
	const char *obstacle = kernel_obstacle(wanted, &launch->orders);
	struct emu_config *config = &launch->config;

	/* The virtual NIC is one rank's, and gives all operations one link. */
	if (emu_fabric_needs_messages(config) || launch->orders.real_ranks > 1) {
		if (config->mode == EMU_LINK_MODE_PACKET) {
			say("link.mode = packet is for one real rank, alone on its node, with one NIC on an ideal TCP switch and no what-if");
			return EXIT_USAGE;
		}
		if (!obstacle)
			config->mode = EMU_LINK_MODE_MESSAGE;
	}
	launch->orders.kernel = !obstacle;
	launch->packets = !obstacle && config->mode != EMU_LINK_MODE_MESSAGE;
	if (obstacle && wanted == ENGINE_KERNEL)
		say("--engine kernel: %s", obstacle);
	else if (obstacle && config->mode == EMU_LINK_MODE_PACKET)
		say("link.mode = packet needs the kernel engine, but %s", obstacle);
	else if (obstacle && launch->orders.prefix[0])
		say("--prefix needs the kernel engine, but %s", obstacle);
	else
		return 0;
	return EXIT_USAGE;
}

static int check_ranks(const struct daemon_orders *orders, int64_t world)
{
	int64_t last = emu_min(orders->rank, EMU_NEVER) + orders->real_ranks - 1;

	if (world && last >= world)
		say("--rank: %" PRId64 " is outside ranks 0 to %" PRId64,
		    emu_max(last, orders->rank), world - 1);
	else if (orders->real_ranks > MAX_REAL_RANKS)
		say("%" PRId64 " ranks cannot be real; the most is %d", orders->real_ranks,
		    MAX_REAL_RANKS);
	else
		return 0;
	return EXIT_USAGE;
}

int launch_resolve(struct launch_request *request, struct launch *launch)
{
	int status = cluster_resolve(&request->cluster, &launch->config);
	struct daemon_orders *orders = &launch->orders;

	if (request->all_real && !orders->real_ranks)
		orders->real_ranks = launch->config.world;
	if (request->all_real && !status &&
	    !emu_config_given(&launch->config, "cluster", "ranks_per_node") &&
	    !(launch->config.world % orders->real_ranks))
		launch->config.ranks_per_node = orders->real_ranks;
	orders->real_ranks = orders->real_ranks ?: 1;
	status |= check_ranks(orders, launch->config.world);
	orders->patience_ns = orders->patience_ns ?: DEFAULT_PATIENCE_NS;
	status |=
		copy_text(ENV_SOCKET, getenv(ENV_SOCKET) ?: "", orders->name, sizeof(orders->name));
	return status | choose_engine(request->engine, launch);
}

void launch_free(struct launch_request *request, struct launch *launch)
{
	cluster_flags_free(&request->cluster);
	emu_config_free(&launch->config);
	free(launch->answers.overrides);
	free(launch->folder);
}
