/* SPDX-License-Identifier: MIT */
/* The shim's own threads. They are detached, and get none of the job's signals. */
#ifndef SHIM_THREAD_H
#define SHIM_THREAD_H

#include <stdbool.h>

bool thread_start(void *(*function)(void *argument), void *argument);

#endif
