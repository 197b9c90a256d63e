// SPDX-License-Identifier: MIT
/* trainemu down: ends a cluster. */
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/report.h"
#include "cli/steer.h"
#include "shim/announce.h"

static const char help[] = "Usage: trainemu down\n"
			   "End a cluster and any job in it, and print its summary.\n"
			   "\n"
			   "  -h, --help               print this help\n"
			   "\n" STEER_HELP "\n"
			   "Example:\n"
			   "  TRAINEMU_SOCKET=slow trainemu down\n";

int down_main(int argc, char **argv)
{
	struct steer_request request = { .type = STEER_DOWN };
	struct pollfd keeper = { .events = POLLIN };
	struct steer_reply reply;
	int status = steer_parse(argc, argv, help, NULL, NULL);

	if (status >= 0)
		return status;
	status = steer(&request, &reply, &keeper.fd);
	if (status)
		return status;
	if (keeper.fd >= 0) {
		poll(&keeper, 1, -1);
		close(keeper.fd);
	}
	say("cluster %s is down", reply.access.name);
	if (getenv(ENV_ANNOUNCE))
		say("to leave it in this shell: eval \"$(trainemu env --unset)\"");
	report_say_summary(reply.folder);
	return 0;
}
