/* SPDX-License-Identifier: MIT */
/*
 * Which process the record follows. Its first line names the rank and the world, and only a job's
 * groups tell those, so events are kept back until the ranks have shown themselves.
 */
#ifndef CLI_TRACE_CHOICE_H
#define CLI_TRACE_CHOICE_H

#include "cli/trace/process.h"

struct backlog {
	struct event *events;
	size_t count;
	uint64_t lost;
	int64_t first_op; /* when it began; or 0 */
};

void choice_keep(const struct event *event);

/* The best process so far, or NULL. @rank may be LOWEST_RANK. */
struct process *choice_best(int64_t rank);
/* Whether a better one is no longer to be expected. */
bool choice_is_ripe(const struct process *best, int64_t rank);

struct place_in_job choice_place(const struct process *process);
const struct backlog *choice_backlog(const struct process *process);
void choice_free_backlogs(void);

#endif
