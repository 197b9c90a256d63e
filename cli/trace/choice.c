// SPDX-License-Identifier: MIT
#include "cli/trace/choice.h"

#include <stdlib.h>

#include "cli/clock.h"
#include "cli/trace/tracer.h"
#include "libemu/array.h"

#define MAX_BACKLOG (1 << 18)

/* From a process's first operation: for it to use its largest group, and for a lower rank to come.
 */
#define WAIT_FOR_GROUPS_NS INT64_C(2000000000)
#define WAIT_FOR_LOWER_NS INT64_C(30000000000)

static struct backlog backlogs[MAX_PROCESSES];

void choice_keep(const struct event *event)
{
	struct backlog *backlog = &backlogs[event->process];
	struct place_in_job *seen = &processes[event->process].seen;

	if (event->op.ranks > 1 && event->op.ranks > seen->world &&
	    event->op.ranks <= EMU_MAX_WORLD)
		*seen = (struct place_in_job){ event->op.rank, event->op.ranks };
	if (event->type == EVENT_OP && !backlog->first_op)
		backlog->first_op = event->start;
	if (backlog->count == MAX_BACKLOG || !EMU_APPEND(backlog->events, backlog->count, event))
		backlog->lost++;
}

/* The environment alone makes no rank: helpers inherit it, and spawned ranks have their parent's.
 */
struct place_in_job choice_place(const struct process *process)
{
	return process->seen.world && process->told.world > process->seen.world ? process->told :
										  process->seen;
}

/* Of two that have one rank, the first to communicate. */
static bool is_better(const struct process *process, const struct process *other)
{
	int64_t rank = choice_place(process).rank, other_rank = choice_place(other).rank;

	if (rank != other_rank)
		return rank < other_rank;
	return (backlogs[process->number].first_op ?: INT64_MAX) <
	       (backlogs[other->number].first_op ?: INT64_MAX);
}

struct process *choice_best(int64_t rank)
{
	struct process *best = NULL;

	for (struct process *process = processes; process < processes + nr_processes; process++) {
		struct place_in_job place = choice_place(process);

		if (place.world && (rank == LOWEST_RANK || rank == place.rank) &&
		    (!best || is_better(process, best)))
			best = process;
	}
	return best;
}

bool choice_is_ripe(const struct process *best, int64_t rank)
{
	const struct backlog *backlog = &backlogs[best->number];
	bool unbeatable = rank != LOWEST_RANK || !choice_place(best).rank;

	if (backlog->count > MAX_BACKLOG / 2)
		return true;
	return backlog->first_op &&
	       now_ns() - backlog->first_op > (unbeatable ? WAIT_FOR_GROUPS_NS : WAIT_FOR_LOWER_NS);
}

const struct backlog *choice_backlog(const struct process *process)
{
	return &backlogs[process->number];
}

void choice_free_backlogs(void)
{
	for (size_t i = 0; i < nr_processes; i++) {
		free(backlogs[i].events);
		backlogs[i] = (struct backlog){ .lost = backlogs[i].lost };
	}
}
