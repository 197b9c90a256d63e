// SPDX-License-Identifier: MIT
#include "shim/socket.h"

#include <errno.h>

#include "shim/client.h"
#include "shim/interpose.h"
#include "shim/nccl/flow.h"
#include "shim/values/landing.h"

ssize_t libc_send(int fd, const void *memory, size_t length, int flags)
{
	return LIBC("send", libc_send)(fd, memory, length, flags);
}

ssize_t libc_recv(int fd, void *memory, size_t length, int flags)
{
	return LIBC("recv", libc_recv)(fd, memory, length, flags);
}

__typeof__(libc_send) diverted_send EXPORTED_AS("send");
__typeof__(libc_recv) diverted_recv EXPORTED_AS("recv");

ssize_t diverted_send(int fd, const void *memory, size_t length, int flags)
{
	struct flow *flow = flow_of(fd);

	return flow ? flow_send(flow, memory, length, flags) : libc_send(fd, memory, length, flags);
}

ssize_t diverted_recv(int fd, void *memory, size_t length, int flags)
{
	struct flow *flow = flow_of(fd);
	ssize_t received = flow ? flow_recv(flow, memory, length, flags) :
				  landing_recv(fd, memory, length, flags);

	/* Gloo can overlook a peer that hangs up in mid-message, and NCCL's kernel always does. */
	if (!received || (received < 0 && errno == ECONNRESET))
		check_daemon();
	return received;
}
