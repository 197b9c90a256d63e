/* SPDX-License-Identifier: MIT */
/*
 * A probe is for one process and one file, and neither is known before the job runs. But Gloo and
 * NCCL both call listen() before their first operation, so a seccomp filter holds a process there
 * until it has been probed.
 */
#ifndef CLI_TRACE_GATE_H
#define CLI_TRACE_GATE_H

#include <sys/types.h>

/* For this process and all that it starts. Returns a descriptor to poll, or -1 with errno set. */
int gate_open(void);

/* Lets one thread through, after calling @visit with its id. */
void gate_serve(int gate, void (*visit)(pid_t thread));

#endif
