// SPDX-License-Identifier: MIT
/* trainemu link set: changes the links of a running cluster. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "cli/steer.h"

enum {
	OPTION_PEER = 0x200,
	OPTION_AFTER,
};

static const char help[] =
	"Usage: trainemu link set [--peer A-B] [--after T] KEY VALUE [KEY VALUE]...\n"
	"Change the links of a running cluster. The change is marked in its record.\n"
	"\n"
	"  --peer A[-B]             only these ranks' links\n"
	"  --after T                not now, but after this long\n"
	"  -h, --help               print this help\n"
	"\n"
	"KEY is rate, latency, jitter, loss, burst or queue. Peers have the first four, which the\n"
	"value \"auto\" takes back, and a delay.\n"
	"\n" STEER_HELP "\n"
	"Examples:\n"
	"  trainemu link set rate 1gbit latency 2ms\n"
	"  trainemu link set --peer 8-15 --after 30s latency 5ms\n";

static const struct option options[] = {
	{ "peer", required_argument, NULL, OPTION_PEER },
	{ "after", required_argument, NULL, OPTION_AFTER },
	{ "help", no_argument, NULL, 'h' },
	{ 0 },
};

static int parse_peers(char *text, struct link_change *change)
{
	char *dash = *text ? strchr(text + 1, '-') : NULL;

	change->of_peers = true;
	if (dash)
		*dash = '\0';
	if (parse_flag("--peer", emu_parse_count, text, &change->first) ||
	    parse_flag("--peer", emu_parse_count, dash ? dash + 1 : text, &change->last))
		return EXIT_USAGE;
	if (change->first <= change->last)
		return 0;
	say("--peer: the range runs backwards; did you mean %s-%s?", dash + 1, text);
	return EXIT_USAGE;
}

static int parse_setting(const char *name, const char *value, struct link_change *change)
{
	static const char *const names[] = LINK_KEY_NAMES;
	int key = parse_choice("link set", name, names, LINK_KEYS);

	if (key < 0)
		return EXIT_USAGE;
	if (!value || !*value)
		say("%s needs a value", names[key]);
	else if (key == LINK_DELAY && !change->of_peers)
		say("delay makes ranks late, and needs --peer; the link's is its latency");
	else if ((key == LINK_BURST || key == LINK_QUEUE) && change->of_peers)
		say("%s is the same for all, and cannot go with --peer", names[key]);
	else if (change->values[key][0])
		say("%s is given twice", names[key]);
	else if (snprintf(change->values[key], LINK_VALUE_MAX, "%s", value) >= LINK_VALUE_MAX)
		say("%s: \"%.20s...\" is too long", names[key], value);
	else
		return 0;
	return EXIT_USAGE;
}

/* Returns -1 after --help. */
static int parse_arguments(int argc, char **argv, struct link_change *change)
{
	int option, status = 0;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h')
			return -1;
		if (option == OPTION_PEER)
			status |= parse_peers(optarg, change);
		else if (option == OPTION_AFTER)
			status |= parse_flag("--after", emu_parse_time, optarg, &change->after_ns);
		else
			return bad_option(option, argv, options);
	}
	if (argc - optind < 2 || strcmp(argv[optind], "set") != 0) {
		say("expected \"set\" and what to change, as in: trainemu link set rate 1gbit");
		return EXIT_USAGE;
	}
	for (int i = optind + 1; i < argc; i += 2)
		status |= parse_setting(argv[i], argv[i + 1], change);
	return status;
}

static void say_reasons(int fd)
{
	FILE *reasons = fdopen(fd, "r");
	char line[1024];

	while (reasons && fgets(line, sizeof(line), reasons))
		say("%.*s", (int)strcspn(line, "\n"), line);
	if (reasons)
		fclose(reasons);
}

int link_main(int argc, char **argv)
{
	struct steer_request request = { .type = STEER_LINK };
	int fd, status = parse_arguments(argc, argv, &request.change);
	struct steer_reply reply;

	if (status < 0) {
		fputs(help, stdout);
		return finish_output(0);
	}
	status = status ?: steer(&request, &reply, &fd);
	if (status)
		return status;
	say_reasons(fd);
	return reply.refused ? EXIT_USAGE : 0;
}
