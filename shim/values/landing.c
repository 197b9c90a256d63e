// SPDX-License-Identifier: MIT
#include "shim/values/landing.h"

#include <netinet/in.h>
#include <pthread.h>
#include <sched.h>
#include <sys/socket.h>

#include "shim/client.h"
#include "shim/socket.h"

#define SINK_BYTES ((size_t)64 * 1024)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct emu_list landings = { &landings, &landings };
/* They all lie between these, which spares most reads the lock. */
static _Atomic uintptr_t lowest, highest;

static void forget_in_child(void)
{
	lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
	emu_list_init(&landings);
	lowest = highest = 0;
}

__attribute__((constructor)) static void prepare_for_forks(void)
{
	pthread_atfork(NULL, NULL, forget_in_child);
}

static void find_bounds(void)
{
	uintptr_t low = UINTPTR_MAX, high = 0;

	emu_list_for_each(const struct landing, landing, &landings, node) {
		uintptr_t start = (uintptr_t)landing->start;

		low = start < low ? start : low;
		high = start + landing->size > high ? start + landing->size : high;
	}
	lowest = low;
	highest = high;
}

void landing_open(struct landing *landing)
{
	pthread_mutex_lock(&lock);
	emu_list_for_each(struct landing, other, &landings, node)
		if (other->start < landing->start + landing->size &&
		    landing->start < other->start + other->size)
			other->shared = landing->shared = true;
	emu_list_append(&landings, &landing->node);
	find_bounds();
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
	find_bounds();
	pthread_mutex_unlock(&lock);
	while (landing->users)
		sched_yield();
}

static struct landing *landing_at(uintptr_t address, size_t length)
{
	struct landing *found = NULL;

	if (address < lowest || address >= highest)
		return NULL;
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

static bool is_thinned(int fd, size_t length)
{
	struct sockaddr_in peer = {};

	return length >= THIN_MIN_BYTES && connected() &&
	       !getpeername(fd, (struct sockaddr *)&peer, &(socklen_t){ sizeof(peer) }) &&
	       peer.sin_family == AF_INET &&
	       (ntohl(peer.sin_addr.s_addr) & THIN_NETMASK) == THIN_NETWORK;
}

/* Nothing is written to memory that is kept, but the time of a copy still has to pass. */
static void copy_to_nowhere(const char *memory, size_t length)
{
	static char sink[SINK_BYTES];

	for (size_t done = 0; done < length; done += SINK_BYTES) {
		memcpy(sink, memory + done,
		       length - done < SINK_BYTES ? length - done : SINK_BYTES);
		__asm__ volatile("" : : "r"(sink) : "memory");
	}
}

static void land(struct landing *landing, char *memory, size_t length)
{
	__typeof__(*landing->arrived) *arrived = landing->arrived;

	if (arrived)
		arrived(landing, memory - landing->start, length);
	else
		copy_to_nowhere(memory, length);
}

ssize_t landing_recv(int fd, void *memory, size_t length, int flags)
{
	struct landing *landing = landing_at((uintptr_t)memory, length);
	/* Gloo asks for a whole payload at first, and then for what is left of it. */
	bool thinned = is_thinned(fd, length);
	ssize_t received =
		thinned ? (ssize_t)length - 1 :
			  libc_recv(fd, memory, length, landing ? flags | MSG_TRUNC : flags);

	if (landing && received > 0)
		land(landing, memory, received);
	else if (thinned)
		memset(memory, 0, received);
	if (landing)
		landing->users--;
	return received;
}
