// SPDX-License-Identifier: MIT
/* trainemu check: validate a cluster's description, and print what it resolves to. */
#include <json-c/json.h>
#include <stdio.h>

#include "cli/ceiling.h"
#include "cli/cli.h"
#include "cli/cluster.h"
#include "cli/flag.h"
#include "cli/report/tree.h"

#define OPTION_JSON 0x200

/* clang-format off */
static const char help[] =
	"Usage: trainemu check [OPTION]...\n"
	"Validate a cluster's description, and print all its settings as an INI file.\n"
	"\n"
	CLUSTER_HELP
	"  --json                   print {section: {key: string}} instead\n"
	"  -h, --help               print this help\n"
	"\n"
	"--set beats the other flags, flags beat the file, and the file beats the preset.\n"
	"Standard error gets an estimate of whether this host is fast enough for the link.\n"
	"The exit status is 2 if anything is wrong.\n"
	"\n"
	"Example:\n"
	"  trainemu check --world 64 --fabric ethernet-100g --set link.mtu=9000 > cluster.ini\n";
/* clang-format on */

static const struct option options[] = {
	CLUSTER_LONG_OPTIONS,
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

struct request {
	struct cluster_flags cluster;
	bool json, help;
};

static int parse_arguments(int argc, char **argv, struct request *request)
{
	int option, status = 0;

	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		if (option == OPTION_JSON)
			request->json = true;
		else if (option == 'h')
			request->help = true;
		else if (!cluster_flag(&request->cluster, option, optarg))
			status = bad_option(option, argv, options);
	}
	/* After a wrong option, a stray word is most likely its value. */
	if (status || optind == argc)
		return status;
	say("unexpected argument \"%s\"; a file is given with -c FILE", argv[optind]);
	return EXIT_USAGE;
}

static int check(struct request *request)
{
	struct emu_config config;
	int status = cluster_resolve(&request->cluster, &config);

	if (!status && request->json)
		write_tree(stdout, must(emu_config_to_json(&config)));
	else if (!status)
		emu_config_print(&config, stdout);
	if (!status && !fflush(stdout))
		say_kind_of_answer(&config);
	emu_config_free(&config);
	return status;
}

int check_main(int argc, char **argv)
{
	struct request request = { 0 };
	int status = parse_arguments(argc, argv, &request);

	if (!status && request.help)
		fputs(help, stdout);
	else if (!status)
		status = check(&request);
	cluster_flags_free(&request.cluster);
	return finish_output(status);
}
