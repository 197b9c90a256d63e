/* SPDX-License-Identifier: MIT */
/* Follows each operation from its announcement, through plan and engine, into the record. */
#ifndef DAEMON_GLOO_OPERATION_H
#define DAEMON_GLOO_OPERATION_H

#include "daemon/run.h"

/* NULL without memory. */
struct operations *operations_create(struct seat *seat);
void operations_destroy(struct operations *operations);

void operations_start(struct operations *operations, struct group *group,
		      const struct announcement *announcement);
void operations_end(struct operations *operations, const struct group *group,
		    const struct announcement *announcement);
void operations_waited(struct operations *operations, int64_t end);

/* Starts the sends and receives that were held, if their other end is known to be posted. */
void operations_resume(struct operations *operations);

/* Oldest first. Returns how many there are, up to @room. */
size_t operations_list(struct operations *operations, struct operation_status *list, size_t room);

/* After groups have been closed: records what the real rank had left unfinished in them. */
void operations_sweep(struct operations *operations);

/* Says what the oldest operation waits for, if it has lasted too long. Returns whether any runs. */
bool operations_check(struct operations *operations, int64_t now, int64_t patience);

#endif
