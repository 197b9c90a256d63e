/* SPDX-License-Identifier: MIT */
/* A message on a Unix socket, with a descriptor or with -1 for none. */
#ifndef SHIM_DESCRIPTOR_H
#define SHIM_DESCRIPTOR_H

#include <string.h>
#include <sys/socket.h>

union descriptor_control {
	char bytes[CMSG_SPACE(sizeof(int))];
	struct cmsghdr header;
};

static inline ssize_t send_with_descriptor(int socket, const void *bytes, size_t length, int fd)
{
	union descriptor_control control = {};
	struct iovec vector = { (void *)bytes, length };
	struct msghdr message = { .msg_iov = &vector, .msg_iovlen = 1 };

	if (fd >= 0) {
		control.header = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
		message.msg_control = &control;
		message.msg_controllen = sizeof(control);
	}
	return sendmsg(socket, &message, MSG_NOSIGNAL);
}

static inline ssize_t recv_with_descriptor(int socket, void *bytes, size_t room, int flags, int *fd)
{
	union descriptor_control control = {};
	struct iovec vector = { bytes, room };
	struct msghdr message = { .msg_iov = &vector,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };
	ssize_t length = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);

	*fd = -1;
	if (length >= 0 && message.msg_controllen && control.header.cmsg_type == SCM_RIGHTS)
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return length;
}

#endif
