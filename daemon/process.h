/* SPDX-License-Identifier: MIT */
/* The job's processes, as the shims in them announce what they do. */
#ifndef DAEMON_PROCESS_H
#define DAEMON_PROCESS_H

#include "daemon/daemon.h"

/* Puts the name of its socket in @name. NULL with errno set on failure. */
struct processes *processes_create(struct daemon *daemon, char *name, size_t size);
/* First takes in what they had yet to be heard saying. */
void processes_destroy(struct processes *processes);

/* When any of them last made a group or an operation; 0 if none has. */
int64_t processes_last_heard(const struct processes *processes);

/* The letter that ps shows, or '?'. */
char process_state(int pid);
/* A real rank's process that a signal has stopped, or 0. */
int processes_find_stopped(const struct processes *processes);

/* Tells the process that is at fault why it must end. If none is known to be, or with @all, each.
 */
void processes_expel(struct processes *processes, enum control_type type, const char *reason,
		     bool all);

#endif
