// SPDX-License-Identifier: MIT
/*
 * NCCL expects a core for each of its threads, and here many ranks share a few.
 *
 * While it makes connections it spins on a socket, through whole time slices of the thread that it
 * waits for. So a thread that finds nothing many times over is made to yield.
 *
 * Its proxy goes round its sockets, and yields after each idle round. Several such threads on one
 * core delay every message, so with RIG_CROWDED a proxy naps until one of those sockets is ready.
 */
#include "selftests/rig/yield.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftests/rig/nccl/kernel.h"
#include "selftests/rig/rig.h"

#define PATIENT_MISSES 16
/* A proxy takes more than one round to pass a message on. */
#define PATIENT_ROUNDS 2
#define MAX_AWAITED 64
/* For work that no socket and no kernel announces. */
#define LONGEST_NAP_MS 1

static _Thread_local struct {
	/* The sockets that were not ready in this round, and room for the doorbell. */
	struct pollfd awaited[MAX_AWAITED + 1];
	unsigned int count, repeats, idle_rounds;
} thread;

static int doorbell_fd;

static void open_doorbell(void)
{
	doorbell_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (doorbell_fd < 0)
		die("cannot make an eventfd: %m");
}

static int doorbell(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, open_doorbell);
	return doorbell_fd;
}

void proxy_wake(void)
{
	if (settings.crowded)
		eventfd_write(doorbell(), 1);
}

static void nap(unsigned int count)
{
	struct pollfd *bell = &thread.awaited[count];

	*bell = (struct pollfd){ .fd = doorbell(), .events = POLLIN };
	if (poll(thread.awaited, count + 1, LONGEST_NAP_MS) > 0 && bell->revents) {
		eventfd_read(bell->fd, &(eventfd_t){ 0 });
		thread.idle_rounds = 0;
	}
}

int sched_yield(void)
{
	unsigned int count = thread.count;

	thread.count = thread.repeats = 0;
	if (kernels_poll())
		thread.idle_rounds = 0;
	if (!settings.crowded || !count || count == MAX_AWAITED)
		return syscall(SYS_sched_yield);
	if (thread.idle_rounds++ >= PATIENT_ROUNDS)
		nap(count);
	return 0;
}

static ssize_t watch(int socket, short events, ssize_t result)
{
	if (result >= 0 || errno != EAGAIN) {
		thread.count = thread.repeats = thread.idle_rounds = 0;
	} else if (thread.count && thread.awaited[thread.count - 1].fd == socket) {
		if (++thread.repeats >= PATIENT_MISSES)
			syscall(SYS_sched_yield);
	} else if (thread.count < MAX_AWAITED) {
		thread.awaited[thread.count++] = (struct pollfd){ .fd = socket, .events = events };
	}
	return result;
}

ssize_t recv(int socket, void *buffer, size_t size, int flags)
{
	return watch(socket, POLLIN, recvfrom(socket, buffer, size, flags, NULL, NULL));
}

ssize_t send(int socket, const void *buffer, size_t size, int flags)
{
	return watch(socket, POLLOUT, sendto(socket, buffer, size, flags, NULL, 0));
}

int accept(int socket, __SOCKADDR_ARG address, socklen_t *size)
{
	return watch(socket, POLLIN, accept4(socket, address, size, 0));
}
