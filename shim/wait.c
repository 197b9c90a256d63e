// SPDX-License-Identifier: MIT
#include "shim/wait.h"

#include <pthread.h>

#include "shim/client.h"
#include "shim/interpose.h"

/* A worker issues operations too, from the callbacks of communication hooks. */
static _Thread_local enum {
	BYSTANDER,
	ISSUER,
	WORKER
} role;
static _Atomic uint64_t operations_ended;

void thread_issues(void)
{
	if (role == BYSTANDER)
		role = ISSUER;
}

void thread_works(void)
{
	role = WORKER;
}

void wait_operation_ended(void)
{
	operations_ended++;
}

void wait_announce(int64_t since)
{
	if (connected())
		announce(&(struct announcement){ .type = ANNOUNCE_WAIT, .since = since });
}

/*
 * Work::wait() and Future::wait() are inlined into their callers, but both come down to this. A
 * std::unique_lock begins with the address of its mutex.
 */
void condition_wait(pthread_cond_t *condition, pthread_mutex_t **lock)
	EXPORTED_AS("_ZNSt18condition_variable4waitERSt11unique_lockISt5mutexE");

void condition_wait(pthread_cond_t *condition, pthread_mutex_t **lock)
{
	uint64_t ended = operations_ended;
	int64_t since = role == ISSUER ? now_ns() : 0;

	pthread_cond_wait(condition, *lock);
	if (since && ended != operations_ended)
		wait_announce(since);
}
