/* SPDX-License-Identifier: MIT */
/* The job's processes that have loaded Gloo or NCCL. */
#ifndef CLI_TRACE_PROCESS_H
#define CLI_TRACE_PROCESS_H

#include "cli/trace/probes.h"

struct place_in_job {
	int64_t rank, world; /* the world is 0 if it is not known */
};

struct process {
	pid_t pid; /* 0 once it has gone */
	pid_t first_pid;
	uint16_t number;
	const struct library *libraries[LIBRARY_KINDS];
	char *faults[LIBRARY_KINDS]; /* why not all of each can be seen; or NULL */
	struct attachments attachments;
	int64_t peak_bytes;

	struct place_in_job told; /* by its environment */
	struct place_in_job seen; /* in the largest of its groups */
};

extern struct process processes[MAX_PROCESSES];
extern size_t nr_processes;

/* Probes the libraries that the process of this thread has loaded since it was last looked at. */
void process_inspect(pid_t thread);
/* Notes the peak memory of each, and forgets those that have gone. */
void processes_review(void);
/* Takes the probes out of all others, and leaves them alone from now on. */
void processes_keep_only(const struct process *kept);

#endif
