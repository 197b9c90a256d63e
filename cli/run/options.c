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

static int parse_rank(int64_t *rank)
{
	const char *dash = strchr(optarg, '-');

	if (!dash || dash == optarg)
		return parse_flag("--rank", emu_parse_count, optarg, rank);
	say("--rank: only one rank can be real, not a range");
	return EXIT_USAGE;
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
		return parse_rank(&orders->rank);
	case OPTION_ENGINE:
		request->engine = parse_choice("--engine", optarg, engines, ENGINES);
		return request->engine < 0 ? EXIT_USAGE : 0;
	case OPTION_PREFIX:
		return copy_text("--prefix", optarg, orders->prefix, sizeof(orders->prefix));
	case OPTION_WATCHDOG:
		return parse_positive("--watchdog", emu_parse_time, &orders->patience_ns);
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

static int choose_engine(int wanted, struct launch *launch)
{
	const char *obstacle = wanted == ENGINE_USER ? "--engine is user" : module_obstacle();
	const struct emu_config *config = &launch->config;

	launch->orders.kernel = !obstacle;
	launch->packets = !obstacle && config->mode != EMU_LINK_MODE_MESSAGE;
	if (obstacle && wanted == ENGINE_KERNEL)
		say("--engine kernel: %s", obstacle);
	else if (obstacle && config->mode == EMU_LINK_MODE_PACKET)
		say("link.mode = packet needs the kernel engine, but %s", obstacle);
	else if (obstacle && launch->orders.prefix[0])
		say("--prefix needs the kernel engine, but %s", obstacle);
	else if (!launch->packets && emu_fabric_needs_packets(config))
		say(EMU_NEEDS_PACKETS "%s%s", obstacle ? ", but " : "", obstacle ?: "");
	else
		return 0;
	return EXIT_USAGE;
}

int launch_resolve(struct launch_request *request, struct launch *launch)
{
	int status = cluster_resolve(&request->cluster, &launch->config);
	const char *unsupported = emu_fabric_unsupported(&launch->config);
	struct daemon_orders *orders = &launch->orders;
	int64_t world = launch->config.world;

	if (unsupported) {
		say("%s", unsupported);
		status = EXIT_USAGE;
	}
	if (world && orders->rank >= world) {
		say("--rank: %" PRId64 " is outside ranks 0 to %" PRId64, orders->rank, world - 1);
		status = EXIT_USAGE;
	}
	orders->patience_ns = orders->patience_ns ?: DEFAULT_PATIENCE_NS;
	status |=
		copy_text(ENV_SOCKET, getenv(ENV_SOCKET) ?: "", orders->name, sizeof(orders->name));
	return status | choose_engine(request->engine, launch);
}

void launch_free(struct launch_request *request, struct launch *launch)
{
	cluster_flags_free(&request->cluster);
	emu_config_free(&launch->config);
	free(launch->folder);
}
