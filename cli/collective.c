// SPDX-License-Identifier: MIT
/* trainemu collective: one operation's time, from the model alone. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/flag.h"
#include "libemu/collective.h"
#include "libemu/fabric.h"

enum {
	OPTION_LIBRARY = 0x200,
	OPTION_OP,
	OPTION_SIZE,
	OPTION_JSON
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu collective [OPTION]... --op NAME --size S\n"
	"Compute how long one operation takes on an idle cluster, until its last rank returns.\n"
	"\n"
	CLUSTER_HELP
	"  --library gloo           whose algorithm to time (gloo)\n"
	"  --op NAME                all_reduce, reduce, reduce_scatter, all_gather, all_to_all,\n"
	"                           broadcast, gather, scatter, barrier or send\n"
	"  --size S                 the largest buffer at any rank, as in nccl-tests\n"
	"  --json                   print time_s and more as JSON\n"
	"  -h, --help               print this help\n"
	"\n"
	"Example:\n"
	"  trainemu collective --world 64 --rate 10gbit --op all_reduce --size 128MiB\n";
/* clang-format on */

static const struct option options[] = {
	CLUSTER_LONG_OPTIONS,
	{ "library", required_argument, NULL, OPTION_LIBRARY },
	{ "op", required_argument, NULL, OPTION_OP },
	{ "size", required_argument, NULL, OPTION_SIZE },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static const struct {
	const char *name;
	enum emu_op_kind kind;
} operations[] = {
	{ "all_reduce", EMU_OP_ALL_REDUCE },
	{ "reduce", EMU_OP_REDUCE },
	{ "reduce_scatter", EMU_OP_ALL_REDUCE }, /* which is how Gloo runs it */
	{ "all_gather", EMU_OP_ALL_GATHER },
	{ "all_to_all", EMU_OP_ALL_TO_ALL },
	{ "broadcast", EMU_OP_BROADCAST },
	{ "gather", EMU_OP_GATHER },
	{ "scatter", EMU_OP_SCATTER },
	{ "barrier", EMU_OP_BARRIER },
	{ "send", EMU_OP_SEND },
};

#define NR_OPERATIONS (sizeof(operations) / sizeof(operations[0]))

struct request {
	struct cluster_flags cluster;
	const char *op, *size;
	bool json, help;
};

static int check_library(const char *name)
{
	static const char *const libraries[] = { "gloo", "nccl" };
	int library = parse_choice("--library", name, libraries, 2);

	if (library > 0)
		say("--library: this release has no model of NCCL; use gloo");
	return library ? EXIT_USAGE : 0;
}

static int parse_arguments(int argc, char **argv, struct request *request)
{
	int option, status = 0;

	opterr = 0;
	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		if (option == OPTION_LIBRARY)
			status |= check_library(optarg);
		else if (option == OPTION_OP)
			request->op = optarg;
		else if (option == OPTION_SIZE)
			request->size = optarg;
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

/* Returns an index into operations[], or -1. */
static int find_operation(const char *name)
{
	const char *names[NR_OPERATIONS];

	if (!name) {
		say("--op is required, such as --op all_reduce");
		return -1;
	}
	for (size_t i = 0; i < NR_OPERATIONS; i++)
		names[i] = operations[i].name;
	return parse_choice("--op", name, names, NR_OPERATIONS);
}

static int find_size(const char *text, bool needed, int64_t *bytes)
{
	if (!text && needed)
		say("--size is required, such as --size 128MiB");
	if (!text)
		return needed ? EXIT_USAGE : 0;
	return parse_flag("--size", emu_parse_size, text, bytes);
}

static void print_time(const char *name, const struct emu_op *op, int64_t time, bool json)
{
	double algorithm = time ? 8e9 * op->bytes / time : 0,
	       bus = algorithm * emu_op_bus_factor(op);
	char size[EMU_UNIT_MAX];

	if (json)
		printf("{\"library\": \"gloo\", \"op\": \"%s\", \"world\": %u, \"bytes\": %" PRIu64
		       ", \"time_s\": %.9f, \"algorithm_bits_per_s\": "
		       "%.0f, \"bus_bits_per_s\": %.0f}\n",
		       name, op->ranks, op->bytes, time / 1e9, algorithm, bus);
	else
		printf("%s of %s on %u ranks: %.6g ms; bus bandwidth %.4g gbit\n", name,
		       emu_format_size((int64_t)op->bytes, size), op->ranks, time / 1e6, bus / 1e9);
}

static int time_operation(const struct emu_config *config, int index, int64_t bytes, bool json)
{
	struct emu_op op = { .kind = operations[index].kind, .ranks = (uint32_t)config->world };
	struct emu_op_time time;
	int err;

	op.bytes = op.kind == EMU_OP_BARRIER ? 0 : bytes;
	op.root = op.kind == EMU_OP_SEND;
	op.width = bytes % sizeof(float) ? 1 : sizeof(float);
	err = emu_collective_time(config, &op, &time);
	if (err == -E2BIG) {
		say("--size: too large to be modelled on this cluster");
		return EXIT_USAGE;
	}
	if (err) {
		say("cannot time the operation: %s", strerror(-err));
		return EXIT_TRAINEMU;
	}
	print_time(operations[index].name, &op, time.all_ns, json);
	return 0;
}

static int collective(struct request *request)
{
	int index = find_operation(request->op);
	bool sized = index < 0 || operations[index].kind != EMU_OP_BARRIER;
	struct emu_config config;
	int64_t bytes = 0;
	int status = find_size(request->size, sized, &bytes);

	status |= cluster_resolve(&request->cluster, &config);
	if (!status && emu_fabric_unsupported(&config)) {
		say("%s", emu_fabric_unsupported(&config));
		status = EXIT_USAGE;
	}
	if (!status)
		status = index < 0 ? EXIT_USAGE :
				     time_operation(&config, index, bytes, request->json);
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
