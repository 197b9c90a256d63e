// SPDX-License-Identifier: MIT
/*
 * NCCL's proxy spins on sched_yield(). Several ranks would then fill any machine, and their CPU
 * time could not tell whether it was too small for them. A guest could skip no idle time.
 */
#include "selftests/bench/workloads/nap.h"

#include <dlfcn.h>
#include <sched.h>
#include <unistd.h>

/* Within a shaper's burst, so that no link runs dry meanwhile. */
#define NAP_US 400
/* Enough to pass a message on: receive it, let the kernel move, and send. */
#define YIELDS_AWAKE 3

bool naps;

int sched_yield(void)
{
	static _Thread_local typeof(sched_yield) *next;
	static _Thread_local unsigned int yields;

	next = next ?: dlsym(RTLD_NEXT, "sched_yield");
	if (naps && ++yields % YIELDS_AWAKE == 0)
		usleep(NAP_US);
	return next();
}
