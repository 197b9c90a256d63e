/* SPDX-License-Identifier: MIT */
/* Runs Python in the job's interpreter, with or without its lock. */
#ifndef SHIM_PYTHON_H
#define SHIM_PYTHON_H

#include <stdbool.h>

/* With globals of its own, it leaves no name in the job's. */
#define APART(source) "exec('''" source "''', {})"

/* Whether this program has an interpreter, and whether that has been started. */
bool python_present(void);
bool python_runs(void);

/* Returns whether it has succeeded. */
__attribute__((format(printf, 1, 2))) bool python_run(const char *format, ...);

#endif
