/* SPDX-License-Identifier: MIT */
/* Follows each operation from its announcement, through plan and engine, into the record. */
#ifndef DAEMON_GLOO_OPERATION_H
#define DAEMON_GLOO_OPERATION_H

#include "daemon/gloo/group.h"

/* One that the real rank has not returned from. */
struct operation_status {
	struct emu_op op;
	uint32_t group;
	int64_t age_ns;
	char cause[160]; /* what it waits for */
};

struct operation_totals {
	int64_t finished, sent, received;
};

/* Takes the engine's events. NULL without memory. */
struct operations *operations_create(struct daemon *daemon);
void operations_destroy(struct operations *operations);

void operations_start(struct operations *operations, const struct group *group,
		      const struct announcement *announcement);
void operations_end(struct operations *operations, const struct group *group,
		    const struct announcement *announcement);
void operations_waited(struct operations *operations, int64_t end);

/* Later operations are planned for the link as it is now. Returns 0 or a negative errno. */
int operations_tune(struct operations *operations);

/* Oldest first. Returns how many there are, up to @room. */
size_t operations_list(struct operations *operations, struct operation_status *list, size_t room);
const struct operation_totals *operations_totals(const struct operations *operations);

/* After groups have been closed: records what the real rank had left unfinished in them. */
void operations_sweep(struct operations *operations);

/* Says what the oldest operation waits for, if it has lasted too long. Returns whether any runs. */
bool operations_check(struct operations *operations, int64_t now, int64_t patience);

#endif
