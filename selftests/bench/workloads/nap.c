// SPDX-License-Identifier: MIT
/*
 * NCCL spins on its sockets. Several ranks would then fill any machine, and their CPU time could
 * not tell whether it was too small for them. A guest could skip no idle time. So a thread that has
 * got nowhere for a few turns sleeps on the sockets that it tried. It also waits for kernels, which
 * wake nobody, so its naps are short at first.
 */
#include "selftests/bench/workloads/nap.h"

#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <sys/socket.h>

#define SHORTEST_NAP_NS 100000
#define LONGEST_NAP_NS 1600000
/* Enough to pass a message on: let the kernel move, and send. */
#define YIELDS_AWAKE 3
/* During init NCCL does not even yield. */
#define MOST_TRIES 256

#define NEXT(function)                                       \
	({                                                   \
		static _Thread_local typeof(function) *next; \
		next = next ?: dlsym(RTLD_NEXT, #function);  \
	})

bool naps;

static _Thread_local struct {
	struct pollfd tried[MOST_TRIES];
	unsigned int tries, yields;
	long nap_ns;
} idle;

static void nap(void)
{
	idle.nap_ns = idle.nap_ns ?: SHORTEST_NAP_NS;
	ppoll(idle.tried, idle.tries, &(struct timespec){ .tv_nsec = idle.nap_ns }, NULL);
	idle.nap_ns *= idle.nap_ns < LONGEST_NAP_NS ? 2 : 1;
	idle.tries = 0;
}

/* A kernel moves only when a call has moved @all that it asked for. */
static ssize_t note(ssize_t result, bool all, int fd, short events)
{
	if (all) {
		idle.nap_ns = 0;
		idle.tries = 0;
		idle.yields = 0;
	} else if (naps && result < 0 && errno == EAGAIN) {
		idle.tried[idle.tries++] = (struct pollfd){ .fd = fd, .events = events };
		if (idle.tries == MOST_TRIES)
			nap();
		errno = EAGAIN;
	}
	return result;
}

int sched_yield(void)
{
	if (naps && ++idle.yields > YIELDS_AWAKE)
		nap();
	return NEXT(sched_yield)();
}

ssize_t recv(int fd, void *buf, size_t n, int flags)
{
	ssize_t received = NEXT(recv)(fd, buf, n, flags);

	return note(received, received == (ssize_t)n, fd, POLLIN);
}

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
	ssize_t sent = NEXT(send)(fd, buf, n, flags);

	return note(sent, sent == (ssize_t)n, fd, POLLOUT);
}

int accept(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len)
{
	int accepted = NEXT(accept)(fd, addr, addr_len);

	return (int)note(accepted, accepted >= 0, fd, POLLIN);
}
