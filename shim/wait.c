// SPDX-License-Identifier: MIT
#include "shim/wait.h"

#include <pthread.h>
#include <unistd.h>

#include "shim/client.h"
#include "shim/gloo/symbols.h"
#include "shim/interpose.h"

/* A job may also end in the middle of an operation. */
#define WORKERS_PATIENCE_NS 1000000000

/* A worker issues operations too, from the callbacks of communication hooks. */
static _Thread_local enum {
	BYSTANDER,
	ISSUER,
	WORKER
} role;
static _Atomic uint64_t operations_ended;
static _Atomic int workers_awake;
static pthread_key_t worker_key;

static void worker_ends(void *unused)
{
	(void)unused;
	workers_awake--;
}

static void forget_in_child(void)
{
	workers_awake = role == WORKER;
}

__attribute__((constructor)) static void prepare_for_workers(void)
{
	pthread_key_create(&worker_key, worker_ends);
	pthread_atfork(NULL, NULL, forget_in_child);
}

void thread_issues(void)
{
	if (role == BYSTANDER)
		role = ISSUER;
}

void thread_works(void)
{
	if (role == WORKER)
		return;
	role = WORKER;
	workers_awake++;
	pthread_setspecific(worker_key, &workers_awake);
}

void wait_for_workers(void)
{
	int64_t deadline = now_ns() + WORKERS_PATIENCE_NS;

	while (workers_awake && now_ns() < deadline)
		usleep(1000);
}

void wait_operation_ended(void)
{
	operations_ended++;
}

void wait_announce(int64_t since)
{
	if (connected())
		announce_at_leisure(
			&(struct announcement){ .type = ANNOUNCE_WAIT, .since = since });
}

/*
 * Work::wait() and Future::wait() are inlined into their callers, but both come down to this. So
 * does a worker that has nothing to do. A std::unique_lock begins with the address of its mutex.
 */
void condition_wait(pthread_cond_t *condition, pthread_mutex_t **lock) EXPORTED_AS(CONDITION_WAIT);

void condition_wait(pthread_cond_t *condition, pthread_mutex_t **lock)
{
	uint64_t ended = operations_ended;
	int64_t since = role == ISSUER ? now_ns() : 0;

	if (role == WORKER)
		workers_awake--;
	pthread_cond_wait(condition, *lock);
	if (role == WORKER)
		workers_awake++;
	if (since && ended != operations_ended)
		wait_announce(since);
}
