/* SPDX-License-Identifier: MIT */
/* trainemu calibrate, for the output of nccl-tests. */
#ifndef CLI_FABRIC_FIT_H
#define CLI_FABRIC_FIT_H

#include "cli/cluster.h"

/* Prints a file for -c, and returns the exit status. @paths ends in NULL. */
int fit_fabric(const struct cluster_flags *flags, char **paths);

#endif
