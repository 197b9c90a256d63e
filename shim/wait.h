/* SPDX-License-Identifier: MIT */
/* Tells when the job itself is held up by an operation, which is what exposes communication. */
#ifndef SHIM_WAIT_H
#define SHIM_WAIT_H

#include <stdint.h>

/* The calling thread issues an operation, or runs one for the library. */
void thread_issues(void);
void thread_works(void);

/* Returns when Gloo's workers are idle, and so hold no operation, or after a second. */
void wait_for_workers(void);

void wait_operation_ended(void);

/* The calling thread has been blocked on an operation from @since until now. */
void wait_announce(int64_t since);

#endif
