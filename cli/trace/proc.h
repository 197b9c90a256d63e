/* SPDX-License-Identifier: MIT */
/* What /proc says of a process, which may have gone at any time. */
#ifndef CLI_TRACE_PROC_H
#define CLI_TRACE_PROC_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* NULL with errno set on failure. */
FILE *proc_open(pid_t pid, const char *name);

/* The first number of a @field of its status, such as "Tgid:"; or -1. */
int64_t proc_status(pid_t pid, const char *field);

/* Those of "cmdline" or "environ", and then NULL. There are none on failure. */
char **proc_words(pid_t pid, const char *name);
void proc_words_free(char **words);

#endif
