/* SPDX-License-Identifier: MIT */
/* Turns one process's events into the lines of the record. */
#ifndef CLI_TRACE_JOURNAL_H
#define CLI_TRACE_JOURNAL_H

#include "cli/trace/process.h"
#include "cli/trace/tracer.h"

/* Starts zeroed. */
struct journal {
	const struct process *process; /* NULL if the rank was never seen */
	struct recorder *recorder;     /* NULL if the record cannot be written */
	int64_t world;
	struct journal_group *groups; /* by their numbers */
	size_t nr_groups;
	bool uses[EMU_LIBRARIES];
	bool outgrown;
	uint64_t nr_events;
};

/* Writes the first line, and the backlog of @process. */
void journal_begin(struct journal *journal, struct trace *trace, const struct process *process);
void journal_add(struct journal *journal, const struct event *event);
void journal_flush(struct journal *journal);
__attribute__((format(printf, 3, 4))) void journal_note(struct journal *journal, bool untrusted,
							const char *format, ...);
/* Notes what has been missed. Returns whether all has been written. */
bool journal_end(struct journal *journal);

#endif
