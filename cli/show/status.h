/* SPDX-License-Identifier: MIT */
/* A running cluster's account of itself, whose fields are in docs/clusters.md. */
#ifndef CLI_SHOW_STATUS_H
#define CLI_SHOW_STATUS_H

#include "cli/report/tree.h"

/* Closes @fd, which came with the answer to STEER_SHOW. NULL if it cannot be read. */
struct json_object *status_read(int fd);

/* For people. It has colours if standard output takes them. */
void status_print(FILE *out, struct json_object *status);

#endif
