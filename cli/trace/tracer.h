/* SPDX-License-Identifier: MIT */
/* The process that probes a real job and writes its record. */
#ifndef CLI_TRACE_TRACER_H
#define CLI_TRACE_TRACER_H

#include "cli/run/launch.h"

#define LOWEST_RANK (-1)

struct trace {
	struct launch launch;
	int64_t rank; /* to follow, or LOWEST_RANK */
	int64_t pid;  /* of a job that runs already; otherwise 0 */
	int64_t buffer_bytes;
};

/* Both return 0, or an exit status after saying why. */

/* Finds out whether this build, user and kernel can trace. It touches neither job nor folder. */
int tracer_prepare(const struct trace *trace);
/* Starts it as the launch's daemon. It writes all lines of the record but the last. */
int tracer_start(struct trace *trace);

#endif
