/* SPDX-License-Identifier: MIT */
#ifndef CLI_RUN_DESCENDANTS_H
#define CLI_RUN_DESCENDANTS_H

#include <sys/types.h>

/* Those that exist now are not the job's: the daemon, or the shell's "2> >(tee log)". */
void spare_children(void);

/*
 * Sends @signal to the other descendants of this process, and returns how many there are. Unless
 * @process_group is 0, only those in it count.
 */
int signal_descendants(int signal, pid_t process_group);

void visit_descendants(pid_t ancestor, void (*visit)(pid_t pid));

#endif
