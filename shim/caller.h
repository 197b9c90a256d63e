/* SPDX-License-Identifier: MIT */
/* TCP has no SO_PEERCRED, but the kernel can be asked about the other socket, if that is here. */
#ifndef SHIM_CALLER_H
#define SHIM_CALLER_H

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <unistd.h>

/* In place of a user. */
enum {
	CALLER_UNKNOWN = -1, /* it is in another namespace, or a sandbox does not tell */
	CALLER_GONE = -2,    /* it has hung up, and a closed socket belongs to no one */
	CALLER_HIDDEN = -3,  /* it is here, but has bound itself to a device */
};

/* Who has the socket from @own to @other; if that has no port, the listener at @own. */
static inline int64_t socket_user(const struct sockaddr_in *own, const struct sockaddr_in *other)
{
	const struct {
		struct nlmsghdr header;
		struct inet_diag_req_v2 body;
	} request = {
		{ sizeof(request), SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0 },
		{ .sdiag_family = AF_INET,
		  .sdiag_protocol = IPPROTO_TCP,
		  .id = { .idiag_sport = own->sin_port,
			  .idiag_dport = other->sin_port,
			  .idiag_src = { own->sin_addr.s_addr },
			  .idiag_dst = { other->sin_addr.s_addr },
			  .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
	};
	struct {
		struct nlmsghdr header;
		struct inet_diag_msg body;
	} reply;
	const struct sockaddr_nl kernel = { .nl_family = AF_NETLINK };
	int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
	bool found;

	if (fd < 0)
		return CALLER_UNKNOWN;
	/* Once it is connected only the kernel can write to it, and does before write() returns. */
	found = !connect(fd, (const struct sockaddr *)&kernel, sizeof(kernel)) &&
		write(fd, &request, sizeof(request)) == sizeof(request) &&
		read(fd, &reply, sizeof(reply)) == sizeof(reply) &&
		reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
	close(fd);
	/* For want of a connection, the kernel offers any listener on that port. */
	if (!found || (other->sin_port && reply.body.idiag_state == TCP_LISTEN))
		return CALLER_UNKNOWN;
	return reply.body.idiag_inode ? (int64_t)reply.body.idiag_uid : CALLER_GONE;
}

static inline bool is_on_loopback(const struct sockaddr_in *address)
{
	return ntohl(address->sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

/* The user at the other end of an accepted connection. */
static inline int64_t caller_of(int fd)
{
	struct sockaddr_in own = {}, other = {};
	struct tcp_info info = {};
	int64_t user;

	getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) });
	if (own.sin_family != AF_INET)
		return CALLER_UNKNOWN;
	if (getpeername(fd, (struct sockaddr *)&other, &(socklen_t){ sizeof(other) }))
		return CALLER_GONE;
	user = socket_user(&other, &own);
	if (user != CALLER_UNKNOWN)
		return user;
	if (!is_on_loopback(&own) && !is_on_loopback(&other) &&
	    own.sin_addr.s_addr != other.sin_addr.s_addr)
		return CALLER_UNKNOWN;
	/* Some sandboxes cannot tell, not even of our own end. */
	if (socket_user(&own, &other) < 0)
		return CALLER_UNKNOWN;
	getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){ sizeof(info) });
	return info.tcpi_state == TCP_ESTABLISHED ? CALLER_HIDDEN : CALLER_GONE;
}

#endif
