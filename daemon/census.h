/* SPDX-License-Identifier: MIT */
/* The scheduler's counts in /proc, of a job and of the processors that it may use. */
#ifndef DAEMON_CENSUS_H
#define DAEMON_CENSUS_H

#include "libemu/core/platform.h"

#define CENSUS_MAX_PROCESSES 256

struct census_job {
	int daemon;
	int pids[CENSUS_MAX_PROCESSES], count;
};

struct census {
	int64_t time;
	int64_t cpu_ns;	   /* of the job's threads that are alive, and of the daemon */
	int64_t queued_ns; /* those threads were ready to run, and had no processor */
	int processors;	   /* 0 if the counts are not to be had */
	int64_t idle_ns, stolen_ns;
};

void census_add(struct census_job *job, int pid);
/* Forgets the processes that have ended. */
void census_take(struct census_job *job, struct census *census);

#endif
