/* SPDX-License-Identifier: MIT */
#ifndef CLI_RUN_DESCENDANTS_H
#define CLI_RUN_DESCENDANTS_H

#include <sys/types.h>

/*
 * Sends @signal to the descendants of this process, but for @spared, and returns how many
 * there are. Unless @process_group is 0, only those in it count.
 */
int signal_descendants(int signal, pid_t spared, pid_t process_group);

#endif
