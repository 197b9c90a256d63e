/* SPDX-License-Identifier: MIT */
/* Finds the user's running cluster, and asks it something. */
#ifndef CLI_STEER_H
#define CLI_STEER_H

#include <getopt.h>

#include "daemon/control.h"

#define EXIT_NO_CLUSTER 1

#define STEER_HELP                                                                           \
	"It takes the cluster that TRAINEMU_SOCKET names, or else your only one. The exit\n" \
	"status is 1 if there is none.\n"

/* Returns 0, or an exit status after saying why. *@fd is to be closed, unless it is -1. */
int steer(struct steer_request *request, struct steer_reply *reply, int *fd);

/* Likewise for the cluster of this @name, but says nothing and returns 0 or a negative errno. */
int steer_ask(const char *name, struct steer_request *request, struct steer_reply *reply, int *fd);

/*
 * For a subcommand that takes --help, and perhaps one @flag. Returns -1 if it should go on, and
 * otherwise its exit status.
 */
int steer_parse(int argc, char **argv, const char *help, const char *flag, bool *given);
/* Its last part, for one that has taken its options itself. */
int steer_check_rest(int argc, char **argv);

#endif
