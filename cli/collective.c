// SPDX-License-Identifier: MIT
/* trainemu collective: one operation's time, from the model alone. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/flag.h"
#include "libemu/collective.h"
#include "libemu/array.h"
#include "libemu/lone.h"
#include "libemu/nccl/direct.h"
#include "libemu/stragglers.h"
#include "libemu/whatif/plugin.h"
#include "libemu/view.h"
#include "libemu/whatif/compression.h"

#define HOST_BOUND 1.3

enum {
	OPTION_LIBRARY = 0x200,
	OPTION_ALGORITHM,
	OPTION_PROTOCOL,
	OPTION_OP,
	OPTION_SIZE,
	OPTION_AT,
	OPTION_JSON
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu collective [OPTION]... --op NAME --size S\n"
	"Compute how long one operation takes, until its last rank returns.\n"
	"\n"
	CLUSTER_HELP
	"  --library gloo|nccl      whose algorithm to time (gloo)\n"
	"  --algorithm NAME         NCCL's ring, tree, pat or nvls (the one that it would choose)\n"
	"  --protocol NAME          NCCL's simple, ll or ll128 (likewise)\n"
	"  --op NAME                all_reduce, reduce, reduce_scatter, all_gather, all_to_all,\n"
	"                           broadcast, gather, scatter, barrier or send\n"
	"  --size S                 the largest buffer at any rank, as in nccl-tests\n"
	"  --at T                   with the links as the [at T] sections leave them by then (0)\n"
	"  --json                   print time_s and more as JSON\n"
	"  -h, --help               print this help\n"
	"\n"
	"Example:\n"
	"  trainemu collective --world 64 --rate 10gbit --op all_reduce --size 128MiB\n";
/* clang-format on */

static const struct option options[] = {
	CLUSTER_LONG_OPTIONS,
	{ "library", required_argument, NULL, OPTION_LIBRARY },
	{ "algorithm", required_argument, NULL, OPTION_ALGORITHM },
	{ "protocol", required_argument, NULL, OPTION_PROTOCOL },
	{ "op", required_argument, NULL, OPTION_OP },
	{ "size", required_argument, NULL, OPTION_SIZE },
	{ "at", required_argument, NULL, OPTION_AT },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct request {
	struct cluster_flags cluster;
	struct emu_method method;
	const char *op, *size;
	int64_t at_ns;
	bool json, help;
};

static int parse_method(int option, const char *name, struct emu_method *method)
{
	static const char *const algorithms[] = { "ring", "tree", "pat", "nvls" };
	static const uint32_t numbers[] = { EMU_NCCL_RING, EMU_NCCL_TREE, EMU_NCCL_PAT,
					    EMU_NCCL_NVLS };
	static const char *const protocols[] = {
		[EMU_NCCL_SIMPLE] = "simple", [EMU_NCCL_LL] = "ll", [EMU_NCCL_LL128] = "ll128"
	};
	int choice;

	if (option == OPTION_LIBRARY) {
		choice = parse_choice("--library", name, emu_library_names, EMU_LIBRARIES);
		method->library = choice;
	} else if (option == OPTION_ALGORITHM) {
		choice = parse_choice("--algorithm", name, algorithms, EMU_LENGTH(algorithms));
		method->algorithms = choice < 0 ? 0 : 1u << numbers[choice];
	} else {
		choice = parse_choice("--protocol", name, protocols, EMU_LENGTH(protocols));
		method->protocols = choice < 0 ? 0 : 1u << choice;
	}
	return choice < 0 ? EXIT_USAGE : 0;
}

static int parse_arguments(int argc, char **argv, struct request *request)
{
	int option, status = 0;

	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		if (option >= OPTION_LIBRARY && option <= OPTION_PROTOCOL)
			status |= parse_method(option, optarg, &request->method);
		else if (option == OPTION_OP)
			request->op = optarg;
		else if (option == OPTION_SIZE)
			request->size = optarg;
		else if (option == OPTION_AT)
			status |= parse_flag("--at", emu_parse_time, optarg, &request->at_ns);
		else if (option == OPTION_JSON)
			request->json = true;
		else if (option == 'h')
			request->help = true;
		else if (!cluster_flag(&request->cluster, option, optarg))
			status = bad_option(option, argv, options);
	}
	if (status || optind == argc)
		return status;
	say("unexpected argument \"%s\"", argv[optind]);
	return EXIT_USAGE;
}

/* Returns an index into emu_lone_names[], or -1. */
static int find_operation(const char *name)
{
	if (!name) {
		say("--op is required, such as --op all_reduce");
		return -1;
	}
	return parse_choice("--op", name, emu_lone_names, EMU_LONE_KINDS);
}

static int find_size(const char *text, bool needed, int64_t *bytes)
{
	if (!text && needed)
		say("--size is required, such as --size 128MiB");
	if (!text)
		return needed ? EXIT_USAGE : 0;
	return parse_flag("--size", emu_parse_size, text, bytes);
}

static void print_choice(const char *key, const char *name, const char *separator, bool json)
{
	if (name && json)
		printf(", \"%s\": \"%s\"", key, name);
	else if (name)
		printf("%s %s", separator, name);
}

static void print_time(const struct request *request, const char *name, const struct emu_op *op,
		       const struct emu_op_time *time, int64_t wait_ns)
{
	double algorithm = time->all_ns ? 8e9 * op->bytes / time->all_ns : 0,
	       bus = algorithm * emu_op_bus_factor(op);
	char size[EMU_UNIT_MAX];

	if (request->json)
		printf("{\"library\": \"%s\", \"op\": \"%s\", \"world\": %u, \"bytes\": %" PRIu64
		       ", \"time_s\": %.9f, \"wait_s\": %.9f, \"algorithm_bits_per_s\": "
		       "%.0f, \"bus_bits_per_s\": %.0f",
		       emu_library_names[request->method.library], name, op->ranks, op->bytes,
		       (time->all_ns + wait_ns) / 1e9, wait_ns / 1e9, algorithm, bus);
	else
		printf("%s of %s on %u ranks: %.6g ms; bus bandwidth %.4g gbit", name,
		       emu_format_size((int64_t)op->bytes, size), op->ranks,
		       (time->all_ns + wait_ns) / 1e6, bus / 1e9);
	print_choice("algorithm", time->algorithm_name, ";", request->json);
	print_choice("protocol", time->protocol_name, ",", request->json);
	if (wait_ns && !request->json)
		printf("; %.6g ms of it is the wait for stragglers", wait_ns / 1e6);
	puts(request->json ? "}" : "");
}

/* What a reader could take for the network's doing. */
static void say_caveats(const struct emu_config *config, const struct emu_op *op,
			const struct emu_method *method, const struct emu_op_time *time)
{
	struct emu_config quick = *config;
	struct emu_op_time other;

	quick.host_delay_ns = 0;
	if (method->library == EMU_GLOO && config->host_delay_ns == EMU_AUTO &&
	    !config->plugin_path && emu_is_gradient(config, op, method->placement) &&
	    !emu_collective_time(&quick, op, method, &other) &&
	    time->all_ns > HOST_BOUND * other.all_ns)
		say("this is Gloo, held back by cluster.host_rate; for GPUs, give --library nccl");
	if (emu_is_compressed(config, op, method) &&
	    config->compression.codec_rate_bits_per_s == EMU_AUTO)
		say("the codec takes no time here; give compression.codec_rate");
	if (time->all_ns >= EMU_YEAR_NS)
		say("that is over a year, so in effect it never ends");
}

static int time_operation(const struct request *request, const struct emu_config *config, int index,
			  int64_t bytes)
{
	const struct emu_method *method = &request->method;
	const char *name = emu_lone_names[index];
	struct emu_op op = emu_lone_op(config, method->library, emu_op_from_name(name), bytes);
	struct emu_op_time time;
	int err;

	if (method->library != EMU_NCCL && (method->algorithms || method->protocols)) {
		say("--algorithm and --protocol need --library nccl");
		return EXIT_USAGE;
	}
	err = emu_collective_time(config, &op, method, &time);
	if (err == -E2BIG)
		say("--size: too large to be modelled on this cluster");
	else if (err == -ENOTSUP)
		say("NCCL cannot run %s like that: tree is for all_reduce, pat for all_gather "
		    "and reduce_scatter in simple, ll128 for NVLink and GPUDirect, nvls for all_reduce on such nodes, and what it runs as sends has no choice",
		    name);
	else if (err == -ERANGE)
		say("%s: " EMU_PLUGIN_NONSENSE, config->plugin_path);
	else if (err)
		say("cannot time the operation: %s", strerror(-err));
	else
		print_time(request, name, &op, &time,
			   emu_stragglers_mean_wait(config, &op, method->placement));
	if (!err && !fflush(stdout))
		say_caveats(config, &op, method, &time);
	return !err						  ? 0 :
	       err == -E2BIG || err == -ERANGE || err == -ENOTSUP ? EXIT_USAGE :
								    EXIT_TRAINEMU;
}

static int collective(struct request *request)
{
	int index = find_operation(request->op);
	bool sized = index < 0 || emu_op_from_name(emu_lone_names[index]) != EMU_OP_BARRIER;
	struct emu_config config;
	int64_t bytes = 0;
	int status = find_size(request->size, sized, &bytes);

	status |= cluster_resolve(&request->cluster, &config);
	if (!status && emu_config_advance(&config, request->at_ns)) {
		say("out of memory");
		status = EXIT_TRAINEMU;
	}
	if (!status)
		status = index < 0 ? EXIT_USAGE : time_operation(request, &config, index, bytes);
	emu_config_free(&config);
	return status;
}

int collective_main(int argc, char **argv)
{
	struct request request = { 0 };
	int status = parse_arguments(argc, argv, &request);

	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = collective(&request);
	cluster_flags_free(&request.cluster);
	return finish_output(status);
}
