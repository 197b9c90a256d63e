// SPDX-License-Identifier: MIT
/* trainemu collective: one operation's time, from the model alone. */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/flag.h"
#include "libemu/collective.h"
#include "libemu/nccl/wire.h"

enum {
	OPTION_LIBRARY = 0x200,
	OPTION_ALGORITHM,
	OPTION_PROTOCOL,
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
	"  --library gloo|nccl      whose algorithm to time (gloo)\n"
	"  --algorithm NAME         NCCL's ring, tree or pat (the one that it would choose)\n"
	"  --protocol NAME          NCCL's simple or ll (likewise)\n"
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
	{ "algorithm", required_argument, NULL, OPTION_ALGORITHM },
	{ "protocol", required_argument, NULL, OPTION_PROTOCOL },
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
	{ "reduce_scatter", EMU_OP_REDUCE_SCATTER },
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
	struct emu_method method;
	const char *op, *size;
	bool json, help;
};

static int parse_method(int option, const char *name, struct emu_method *method)
{
	int choice;

	if (option == OPTION_LIBRARY) {
		choice = parse_choice("--library", name, emu_library_names, EMU_LIBRARIES);
		method->library = choice;
	} else if (option == OPTION_ALGORITHM) {
		choice = parse_choice("--algorithm", name, emu_nccl_algorithm_names, EMU_NCCL_P2P);
		method->algorithms = choice < 0 ? 0 : 1u << choice;
	} else if (!strcasecmp(name, "ll128")) {
		say("--protocol: ll128 is not modelled, and NCCL does not choose it over sockets");
		choice = -1;
	} else {
		choice = parse_choice("--protocol", name, emu_nccl_protocol_names,
				      EMU_NCCL_PROTOCOLS);
		method->protocols = choice < 0 ? 0 : 1u << choice;
	}
	return choice < 0 ? EXIT_USAGE : 0;
}

static int parse_arguments(int argc, char **argv, struct request *request)
{
	int option, status = 0;

	opterr = 0;
	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		if (option >= OPTION_LIBRARY && option <= OPTION_PROTOCOL)
			status |= parse_method(option, optarg, &request->method);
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

static void print_choice(const struct emu_op_time *time, bool json)
{
	const char *algorithm = emu_nccl_algorithm_names[time->algorithm];
	const char *protocol = emu_nccl_protocol_names[time->protocol];

	if (json)
		printf(", \"algorithm\": \"%s\", \"protocol\": \"%s\"", algorithm, protocol);
	else
		printf("; %s, %s", algorithm, protocol);
}

static void print_time(const struct request *request, const char *name, const struct emu_op *op,
		       const struct emu_op_time *time)
{
	double algorithm = time->all_ns ? 8e9 * op->bytes / time->all_ns : 0,
	       bus = algorithm * emu_op_bus_factor(op);
	char size[EMU_UNIT_MAX];

	if (request->json)
		printf("{\"library\": \"%s\", \"op\": \"%s\", \"world\": %u, \"bytes\": %" PRIu64
		       ", \"time_s\": %.9f, \"algorithm_bits_per_s\": "
		       "%.0f, \"bus_bits_per_s\": %.0f",
		       emu_library_names[request->method.library], name, op->ranks, op->bytes,
		       time->all_ns / 1e9, algorithm, bus);
	else
		printf("%s of %s on %u ranks: %.6g ms; bus bandwidth %.4g gbit", name,
		       emu_format_size((int64_t)op->bytes, size), op->ranks, time->all_ns / 1e6,
		       bus / 1e9);
	if (request->method.library == EMU_NCCL)
		print_choice(time, request->json);
	puts(request->json ? "}" : "");
}

/* Gloo has no reduce-scatter, and PyTorch's barrier on NCCL is an all-reduce of one number. */
static struct emu_op make_op(enum emu_op_kind kind, enum emu_library library, int64_t ranks,
			     int64_t bytes)
{
	struct emu_op op = { .kind = kind, .ranks = (uint32_t)ranks, .root = kind == EMU_OP_SEND };

	if (kind == EMU_OP_BARRIER)
		bytes = library == EMU_NCCL ? sizeof(float) : 0;
	if (kind == (library == EMU_NCCL ? EMU_OP_BARRIER : EMU_OP_REDUCE_SCATTER))
		op.kind = EMU_OP_ALL_REDUCE;
	op.bytes = bytes;
	op.width = bytes % sizeof(float) ? 1 : sizeof(float);
	return op;
}

static int time_operation(const struct request *request, const struct emu_config *config, int index,
			  int64_t bytes)
{
	const struct emu_method *method = &request->method;
	struct emu_op op = make_op(operations[index].kind, method->library, config->world, bytes);
	struct emu_op_time time;
	int err;

	/* A send goes to the next node, if there is one. */
	if (op.kind == EMU_OP_SEND && config->ranks_per_node < config->world)
		op.root = config->ranks_per_node;
	if (method->library != EMU_NCCL && (method->algorithms || method->protocols)) {
		say("--algorithm and --protocol need --library nccl");
		return EXIT_USAGE;
	}
	err = emu_collective_time(config, &op, method, &time);
	if (err == -E2BIG)
		say("--size: too large to be modelled on this cluster");
	else if (err == -ENOTSUP)
		say("NCCL cannot run %s like that: tree is for all_reduce, pat for all_gather "
		    "and reduce_scatter in simple, and what it runs as sends has no choice",
		    operations[index].name);
	else if (err)
		say("cannot time the operation: %s", strerror(-err));
	else
		print_time(request, operations[index].name, &op, &time);
	return !err ? 0 : err == -E2BIG || err == -ENOTSUP ? EXIT_USAGE : EXIT_TRAINEMU;
}

static int collective(struct request *request)
{
	int index = find_operation(request->op);
	bool sized = index < 0 || operations[index].kind != EMU_OP_BARRIER;
	struct emu_config config;
	int64_t bytes = 0;
	int status = find_size(request->size, sized, &bytes);

	status |= cluster_resolve(&request->cluster, &config);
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
