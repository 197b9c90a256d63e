// SPDX-License-Identifier: MIT
#include "daemon/stranger.h"

#include <linux/inet_diag.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>

#include "daemon/engine/netlink.h"

static void read_user(void *user, struct nlmsghdr *message)
{
	const struct inet_diag_msg *socket = nlmsg_data(message);

	/* One that has been closed belongs to no one. */
	if (socket->idiag_inode)
		*(int64_t *)user = socket->idiag_uid;
}

/* Who has the socket from @own to @other, or -1. */
static int64_t socket_user(const struct sockaddr_in *own, const struct sockaddr_in *other)
{
	struct inet_diag_req_v2 request = {
		.sdiag_family = AF_INET,
		.sdiag_protocol = IPPROTO_TCP,
		.id = { .idiag_sport = own->sin_port,
			.idiag_dport = other->sin_port,
			.idiag_src = { own->sin_addr.s_addr },
			.idiag_dst = { other->sin_addr.s_addr },
			.idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } },
	};
	struct nl_msg *message = NULL;
	struct netlink netlink;
	int64_t user = -1;

	if (!netlink_open(&netlink, NETLINK_SOCK_DIAG))
		message = nlmsg_alloc_simple(SOCK_DIAG_BY_FAMILY, 0);
	if (message) {
		nlmsg_append(message, &request, sizeof(request), NLMSG_ALIGNTO);
		netlink_request(&netlink, message, read_user, &user);
	}
	netlink_close(&netlink);
	return user;
}

bool is_stranger(const struct daemon *daemon, int fd)
{
	struct sockaddr_in own = {}, other = {};

	getsockname(fd, (struct sockaddr *)&own, &(socklen_t){ sizeof(own) });
	if (getpeername(fd, (struct sockaddr *)&other, &(socklen_t){ sizeof(other) }))
		return true;
	/* Some sandboxes cannot tell, not even of our own end. */
	return !daemon_admits(daemon, socket_user(&other, &own)) && socket_user(&own, &other) >= 0;
}
