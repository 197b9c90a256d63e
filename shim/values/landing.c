// SPDX-License-Identifier: MIT
#include "shim/values/landing.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "shim/interpose.h"

#define SINK_BYTES (256 * 1024)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_list landings = { &landings, &landings };
static _Atomic int nr_landings;

static void forget_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	emu_list_init(&landings);
	nr_landings = 0;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

void landing_open(struct landing *landing)
{
	pthread_mutex_lock(&lock);
	emu_list_append(&landings, &landing->node);
	nr_landings++;
	pthread_mutex_unlock(&lock);
	landing->open = true;
}

void landing_close(struct landing *landing)
{
	if (!landing->open)
		return;
	landing->open = false;
	pthread_mutex_lock(&lock);
	emu_list_remove(&landing->node);
	nr_landings--;
	pthread_mutex_unlock(&lock);
	while (landing->users)
		sched_yield();
}

static struct landing *landing_at(uintptr_t address, size_t length)
{
	struct landing *found = NULL;

	pthread_mutex_lock(&lock);
	emu_list_for_each(struct landing, landing, &landings, node) {
		size_t offset = address - (uintptr_t)landing->start;

		if (offset < landing->size && length <= landing->size - offset) {
			found = landing;
			found->users++;
			break;
		}
	}
	pthread_mutex_unlock(&lock);
	return found;
}

static ssize_t libc_recv(int fd, void *memory, size_t length, int flags)
{
	static __typeof__(libc_recv) *_Atomic next;

	if (!next)
		next = dlsym(RTLD_NEXT, "recv");
	return next(fd, memory, length, flags);
}

static ssize_t land(struct landing *landing, int fd, char *memory, size_t length, int flags)
{
	__typeof__(*landing->arrived) *arrived = landing->arrived;
	static char sink[SINK_BYTES];
	ssize_t received;

	/* Memory that is kept has nothing written to it, so the kernel's copy is paid for here. */
	if (!arrived)
		return libc_recv(fd, sink, length < SINK_BYTES ? length : SINK_BYTES, flags);
	received = libc_recv(fd, memory, length, flags | MSG_TRUNC);
	if (received > 0)
		arrived(landing, memory - landing->start, received);
	return received;
}

ssize_t diverted_recv(int fd, void *memory, size_t length, int flags) EXPORTED_AS("recv");

ssize_t diverted_recv(int fd, void *memory, size_t length, int flags)
{
	struct landing *landing = nr_landings ? landing_at((uintptr_t)memory, length) : NULL;
	ssize_t received;

	if (!landing)
		return libc_recv(fd, memory, length, flags);
	received = land(landing, fd, memory, length, flags);
	landing->users--;
	return received;
}
