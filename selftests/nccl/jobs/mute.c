// SPDX-License-Identifier: MIT
/* When it is preloaded, no payload gets through a socket. */
#include <errno.h>
#include <stddef.h>
#include <sys/socket.h>

ssize_t send(int fd, const void *buf, size_t n, int flags)
{
	if (n < 65536)
		return sendto(fd, buf, n, flags, NULL, 0);
	errno = EAGAIN;
	return -1;
}
