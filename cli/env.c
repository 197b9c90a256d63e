// SPDX-License-Identifier: MIT
/* trainemu env: the lines that make a shell's commands join a cluster. */
#include <unistd.h>

#include "cli/cli.h"
#include "cli/run/environment.h"
#include "cli/shell.h"
#include "cli/steer.h"

static const char help[] =
	"Usage: trainemu env [--unset]\n"
	"Print the export lines after which a shell's commands join the cluster.\n"
	"\n"
	"  --unset                  print the lines that leave it again\n"
	"  -h, --help               print this help\n"
	"\n" STEER_HELP "\n"
	"Example:\n"
	"  eval \"$(trainemu env)\"\n";

static int print_variable(const char *name, const char *value)
{
	if (!value) {
		printf("unset %s\n", name);
		return 0;
	}
	printf("export %s=", name);
	put_quoted(stdout, value);
	putchar('\n');
	return 0;
}

int env_main(int argc, char **argv)
{
	struct steer_request request = { .type = STEER_FIND };
	struct steer_reply reply;
	bool leave = false;
	int fd, status = steer_parse(argc, argv, help, "unset", &leave);

	if (status >= 0)
		return status;
	if (leave)
		return finish_output(environment_leave(print_variable));
	status = steer(&request, &reply, &fd);
	if (fd >= 0)
		close(fd);
	return status ?: finish_output(environment_join(&reply.access, print_variable));
}
