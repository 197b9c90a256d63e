// SPDX-License-Identifier: MIT
/*
 * NCCL expects a core for each of its threads, and here many ranks share a few. While it makes
 * connections it spins on sockets, through whole time slices of the thread that it waits for. So a
 * thread that finds nothing many times over, and never yields, is made to.
 */
#include <errno.h>
#include <sched.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftests/rig/nccl/kernel.h"

#define PATIENCE 16

static _Thread_local struct {
	int socket;
	unsigned int misses;
} spin;

int sched_yield(void)
{
	spin.misses = 0;
	kernels_poll();
	return syscall(SYS_sched_yield);
}

/* A proxy that moves data goes round many sockets, and is left alone. */
static ssize_t watch(int socket, ssize_t result)
{
	if (result >= 0 || errno != EAGAIN || socket != spin.socket)
		spin = (typeof(spin)){ socket, 0 };
	else if (++spin.misses >= PATIENCE)
		syscall(SYS_sched_yield);
	return result;
}

ssize_t recv(int socket, void *buffer, size_t size, int flags)
{
	return watch(socket, recvfrom(socket, buffer, size, flags, NULL, NULL));
}

int accept(int socket, __SOCKADDR_ARG address, socklen_t *size)
{
	return watch(socket, accept4(socket, address, size, 0));
}
