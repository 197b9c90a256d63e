// SPDX-License-Identifier: MIT
/* trainemu show: a running cluster's links and peers, and what each operation waits for. */
#include "cli/cli.h"
#include "cli/flag.h"
#include "cli/show/watch.h"
#include "cli/steer.h"
#include "libemu/config.h"

#define DEFAULT_INTERVAL_NS 1000000000
/* The daemon answers between its frames, so asking all the time would disturb the run. */
#define MIN_INTERVAL_NS 50000000

enum {
	OPTION_JSON = 0x200,
	OPTION_WATCH,
	OPTION_INTERVAL,
};

struct wishes {
	bool json, watch;
	int64_t interval_ns; /* 0 if it was not given */
};

static const char help[] =
	"Usage: trainemu show [--json] [--watch [--interval T]]\n"
	"Print a running cluster's links and peers, and what each operation waits for.\n"
	"\n"
	"  --json                   print it for a program; with --watch, a line each time\n"
	"  --watch                  go on until the cluster ends, and add rates\n"
	"  --interval T             the time between frames (1s)\n"
	"  -h, --help               print this help\n"
	"\n" STEER_HELP "\n"
	"Example:\n"
	"  trainemu show --watch --interval 500ms\n";

static const struct option options[] = {
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "watch", no_argument, NULL, OPTION_WATCH },
	{ "interval", required_argument, NULL, OPTION_INTERVAL },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static bool parse_interval(const char *text, int64_t *interval_ns)
{
	char why[EMU_WHY_MAX];

	if (emu_parse_time(text, interval_ns, why))
		say("--interval: %s", why);
	else if (*interval_ns < MIN_INTERVAL_NS || *interval_ns > EMU_YEAR_NS)
		say("--interval: it must be from 50ms to a year");
	else
		return true;
	return false;
}

/* Returns as steer_parse(). */
static int parse(int argc, char **argv, struct wishes *wishes)
{
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return 0;
		}
		if (option == OPTION_JSON)
			wishes->json = true;
		else if (option == OPTION_WATCH)
			wishes->watch = true;
		else if (option != OPTION_INTERVAL)
			return bad_option(option, argv, options);
		else if (!parse_interval(optarg, &wishes->interval_ns))
			return EXIT_USAGE;
	}
	if (wishes->interval_ns && !wishes->watch) {
		say("--interval goes with --watch");
		return EXIT_USAGE;
	}
	return steer_check_rest(argc, argv);
}

static int show(const struct wishes *wishes)
{
	struct steer_request request = { .type = STEER_SHOW };
	struct json_object *status;
	struct steer_reply reply;
	int fd, result = steer(&request, &reply, &fd);

	if (result)
		return result;
	status = status_read(fd);
	if (!status) {
		say("cluster %s gave no answer that can be read", reply.access.name);
		return EXIT_TRAINEMU;
	}
	if (wishes->watch)
		return show_watch(status, wishes->interval_ns ?: DEFAULT_INTERVAL_NS, wishes->json);
	if (wishes->json) {
		write_tree(stdout, status);
		return 0;
	}
	status_print(stdout, status);
	json_object_put(status);
	return 0;
}

int show_main(int argc, char **argv)
{
	struct wishes wishes = { 0 };
	int result = parse(argc, argv, &wishes);

	return finish_output(result < 0 ? show(&wishes) : result);
}
