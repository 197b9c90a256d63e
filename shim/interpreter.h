/* SPDX-License-Identifier: MIT */
/* Runs Python in the job's interpreter, with or without its lock. */
#ifndef SHIM_INTERPRETER_H
#define SHIM_INTERPRETER_H

#include <stdbool.h>

/* With globals of its own, it leaves no name in the job's. */
#define APART(source) "exec('''" source "''', {})"

bool python_runs(void);

/* Returns whether it has succeeded. */
bool python_run(const char *source);

#endif
