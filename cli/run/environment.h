/* SPDX-License-Identifier: MIT */
/* The variables that make a process join a cluster. These return 0, or an exit status. */
#ifndef CLI_RUN_ENVIRONMENT_H
#define CLI_RUN_ENVIRONMENT_H

#include "cli/run/launch.h"

/* Unsets @name if @value is NULL. Returns 0, or -1 with errno set. */
typedef int variable_setter(const char *name, const char *value);

int environment_join(const struct cluster_access *access, variable_setter *set);
int environment_leave(variable_setter *set);

/* Changes this process's own, for a job to inherit. */
int environment_prepare(const struct launch *launch);

/* After that, in the process of a real rank other than the first. */
int environment_take_seat(const struct cluster_access *access, uint32_t seat);

#endif
