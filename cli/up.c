// SPDX-License-Identifier: MIT
/* trainemu up: a cluster that outlives one command. */
#include <fcntl.h>
#include <poll.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/options.h"

enum {
	OPTION_USER = 0x300,
	OPTION_FOREGROUND,
};

/* clang-format off */
static const char help[] =
	"Usage: trainemu up [OPTION]...\n"
	"Start a cluster that jobs can join, one after another, until \"trainemu down\".\n"
	"\n"
	LAUNCH_HELP
	"  --user NAME              this user may join and steer it too (who ran sudo)\n"
	"  --foreground             stay until it is taken down, or until a signal\n"
	"  -h, --help               print this help\n"
	"\n"
	"TRAINEMU_SOCKET, if it is set, names the new cluster.\n"
	"\n"
	"Example:\n"
	"  trainemu up --world 64 --rate 10gbit\n"
	"  eval \"$(trainemu env)\"\n"
	"  python train.py\n"
	"  trainemu down\n";
/* clang-format on */

static const struct option options[] = {
	LAUNCH_LONG_OPTIONS,
	{ "user", required_argument, NULL, OPTION_USER },
	{ "foreground", no_argument, NULL, OPTION_FOREGROUND },
	{ 0 },
};

static int parse_user(const char *name, uid_t *uid)
{
	const struct passwd *user = getpwnam(name);
	char why[EMU_WHY_MAX];
	int64_t number;

	if (user) {
		*uid = user->pw_uid;
	} else if (!emu_parse_count(name, &number, why) && number < UINT32_MAX) {
		*uid = (uid_t)number;
	} else {
		say("--user: there is no user \"%s\"", name);
		return EXIT_USAGE;
	}
	return 0;
}

static int parse_arguments(int argc, char **argv, struct launch_request *request,
			   struct launch *launch)
{
	const char *user = geteuid() ? NULL : getenv("SUDO_UID");
	int option, status = 0;

	if (user) {
		status = parse_user(user, &launch->orders.owner);
		launch->orders.owner_group = strtoul(getenv("SUDO_GID") ?: "0", NULL, 10);
	}
	while ((option = getopt_long(argc, argv, ":h" CLUSTER_SHORT_OPTIONS, options, NULL)) !=
	       -1) {
		if (option == OPTION_USER)
			user = optarg;
		else if (option == OPTION_FOREGROUND)
			launch->orders.detached = false;
		else
			status |= launch_option(option, argv, options, request, launch);
	}
	if (request->help || request->garbled)
		return status;
	if (optind < argc) {
		say("unexpected argument \"%s\"; \"trainemu run\" takes a command, and -c a file",
		    argv[optind]);
		status = EXIT_USAGE;
	}
	if (user)
		status |= parse_user(user, &launch->orders.guest);
	return status | launch_resolve(request, launch);
}

static struct ending await_end(const struct launch *launch)
{
	struct pollfd watched[] = { { launch->control, POLLIN, 0 }, { -1, POLLIN, 0 } };
	struct control_message message;
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGHUP);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	watched[1].fd = signalfd(-1, &signals, SFD_CLOEXEC);
	while (poll(watched, 2, -1) < 0)
		continue;
	close(watched[1].fd);
	if (watched[0].revents &&
	    (read(launch->control, &message, sizeof(message)) != sizeof(message) ||
	     message.type != CONTROL_DOWN))
		return OWN_FAILURE;
	return TAKEN_DOWN;
}

/* @starter is told that the cluster is up, or -1 if no one waits for that. */
static int keep_up(struct launch *launch, const char *out, int starter)
{
	int status = launch_begin(launch, out);

	if (status)
		return status;
	say("up as " ENV_SOCKET "=%s, with its record in %s", launch->access.name, launch->folder);
	say("to join it: eval \"$(trainemu env)\"");
	if (starter >= 0) {
		char log[PATH_MAX];

		snprintf(log, sizeof(log), "%s/" LOG_FILE, launch->folder);
		say("from now on its messages go to %s", log);
		speak_to_log(log);
		if (write(starter, "", 1) != 1)
			return launch_end(launch, TAKEN_DOWN);
		close(starter);
	}
	return launch_end(launch, await_end(launch));
}

/* The child says its own errors on our standard error, and then gives us its exit status. */
static int detach(struct launch *launch, const char *out)
{
	unsigned char status = EXIT_TRAINEMU;
	int ends[2];
	pid_t child = pipe2(ends, O_CLOEXEC) ? -1 : fork();

	if (child < 0) {
		say("cannot start the cluster: %m");
		return status;
	}
	close(ends[!!child]);
	if (child)
		return read(ends[0], &status, 1) == 1 ? status : EXIT_TRAINEMU;
	setsid();
	close(STDIN_FILENO);
	status = keep_up(launch, out, ends[1]);
	return launch->access.world || write(ends[1], &status, 1) == 1 ? status : EXIT_TRAINEMU;
}

int up_main(int argc, char **argv)
{
	struct launch launch = {
		.orders = { .lasting = true, .detached = true, .guest = geteuid() },
		.command = (char *[]){ "trainemu", "up", NULL },
	};
	struct launch_request request = { 0 };
	int status = parse_arguments(argc, argv, &request, &launch);

	if (!status && request.help)
		status = finish_output(fputs(help, stdout) < 0);
	else if (!status)
		status = launch.orders.detached ? detach(&launch, request.out) :
						  keep_up(&launch, request.out, -1);
	launch_free(&request, &launch);
	return status;
}
