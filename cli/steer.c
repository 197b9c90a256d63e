// SPDX-License-Identifier: MIT
#include "cli/steer.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/flag.h"
#include "shim/descriptor.h"

#define OPTION_FLAG 0x200
#define PATIENCE_S 10
#define LISTENING " 00010000 " /* in /proc/net/unix */

/* Anyone can take any name, and what "env" prints is executed. */
static int connect_to(const char *name)
{
	const struct timeval patience = { .tv_sec = PATIENCE_S };
	int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0), err = EACCES;
	struct sockaddr_un address;
	socklen_t length = steer_address(name, &address);
	struct ucred daemon;

	if (fd < 0)
		return -errno;
	if (connect(fd, (struct sockaddr *)&address, length) || ioctl(fd, FIONBIO, &(int){ 0 }) ||
	    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience)) ||
	    getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &daemon, &(socklen_t){ sizeof(daemon) }))
		err = errno;
	else if (!daemon.uid || daemon.uid == geteuid())
		return fd;
	close(fd);
	return -err;
}

/* A socket with a time limit is not restarted after a signal. */
static ssize_t receive(int connection, struct steer_reply *reply, int *fd)
{
	ssize_t length;

	do {
		errno = 0;
		length = recv_with_descriptor(connection, reply, sizeof(*reply), 0, fd);
	} while (length < 0 && errno == EINTR);
	return length;
}

int steer_ask(const char *name, struct steer_request *request, struct steer_reply *reply, int *fd)
{
	int connection = connect_to(name), err = 0;

	*fd = -1;
	if (connection < 0)
		return connection;
	snprintf(request->version, sizeof(request->version), TRAINEMU_VERSION);
	if (send(connection, request, sizeof(*request), MSG_NOSIGNAL) < 0 ||
	    receive(connection, reply, fd) != sizeof(*reply))
		err = errno == EAGAIN ? -ETIMEDOUT : -EACCES;
	close(connection);
	return err;
}

/* One that does not answer may well be ours. */
static bool is_ours(const char *name)
{
	struct steer_request request = { .type = STEER_FIND };
	struct steer_reply reply;
	int fd, err = steer_ask(name, &request, &reply, &fd);

	if (fd >= 0)
		close(fd);
	return !err || err == -ETIMEDOUT;
}

static int find_only(char name[SOCKET_NAME_MAX])
{
	FILE *sockets = fopen("/proc/net/unix", "re");
	char line[512], names[1024] = "";
	int count = 0;

	while (sockets && fgets(line, sizeof(line), sockets)) {
		char *found = strstr(line, " @" SOCKET_STEM);
		size_t length = strlen(names);

		if (!found || !strstr(line, LISTENING))
			continue;
		found += strlen(" @" SOCKET_STEM);
		found[strcspn(found, "\n")] = '\0';
		if (!is_ours(found))
			continue;
		snprintf(name, SOCKET_NAME_MAX, "%s", found);
		snprintf(names + length, sizeof(names) - length, "%s%s", count++ ? ", " : "", name);
	}
	if (sockets)
		fclose(sockets);
	if (!count)
		say("you have no cluster; \"trainemu up\" or \"trainemu run\" starts one");
	else if (count > 1)
		say("you have %d clusters; set " ENV_SOCKET " to one of: %s", count, names);
	return count == 1 ? 0 : count ? EXIT_USAGE : EXIT_NO_CLUSTER;
}

int steer(struct steer_request *request, struct steer_reply *reply, int *fd)
{
	char name[SOCKET_NAME_MAX];
	int err;

	*fd = -1;
	snprintf(name, sizeof(name), "%s", getenv(ENV_SOCKET) ?: "");
	err = name[0] ? 0 : find_only(name);
	if (err)
		return err;
	err = steer_ask(name, request, reply, fd);
	if (err == -ECONNREFUSED)
		say("no cluster is up as " ENV_SOCKET "=%s", name);
	else if (err == -EACCES)
		say("cluster %s is another user's, or of another version of trainemu", name);
	else if (err)
		say("cluster %s does not answer: %s", name, strerror(-err));
	return !err ? 0 : err == -ECONNREFUSED || err == -EACCES ? EXIT_NO_CLUSTER : EXIT_TRAINEMU;
}

int steer_parse(int argc, char **argv, const char *help, const char *flag, bool *given)
{
	const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ flag, no_argument, NULL, OPTION_FLAG },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, ":h", options, NULL)) != -1) {
		if (option == 'h') {
			fputs(help, stdout);
			return finish_output(0);
		}
		if (option != OPTION_FLAG)
			return bad_option(option, argv, options);
		*given = true;
	}
	return steer_check_rest(argc, argv);
}

int steer_check_rest(int argc, char **argv)
{
	if (optind == argc)
		return -1;
	say("unexpected argument \"%s\"; a cluster is chosen with " ENV_SOCKET, argv[optind]);
	return EXIT_USAGE;
}
