/* SPDX-License-Identifier: MIT */
/* The scheduler's counts in /proc, of a job and of the processors that it may use. */
#ifndef DAEMON_CENSUS_H
#define DAEMON_CENSUS_H

#include "libemu/core/platform.h"

#define CENSUS_MAX_PROCESSES 256
#define CENSUS_THREADS 4096

struct census_job {
	int helper; /* a process whose CPU time counts as the job's, or 0 */
	int pids[CENSUS_MAX_PROCESSES], count;
	/* As at the last census, each in the place that its number gives it. */
	struct census_thread {
		int id;
		int64_t queued_ns;
	} threads[CENSUS_THREADS];
};

struct census {
	int64_t time;
	int64_t cpu_ns; /* of the job's processes, and of their descendants that are alive */
	/* The longest that one thread has waited for a processor since the last census. */
	int64_t queued_ns;
	int processors; /* 0 if the counts are not to be had */
	int64_t idle_ns, stolen_ns;
};

void census_add(struct census_job *job, int pid);
/* Forgets the processes that have ended. */
void census_take(struct census_job *job, struct census *census);

#endif
