// SPDX-License-Identifier: MIT
#include "daemon/engine/netlink.h"

#include <errno.h>

/* Room for the events of tens of thousands of runs that end at once. */
#define RECEIVE_BUFFER (64 << 20)
#define PENDING 1

int netlink_open(struct netlink *netlink, int protocol)
{
	int fd;

	*netlink = (struct netlink){ .socket = nl_socket_alloc() };
	if (!netlink->socket)
		return -ENOMEM;
	if (nl_connect(netlink->socket, protocol) || nl_socket_set_nonblocking(netlink->socket))
		return -errno;
	nl_socket_disable_msg_peek(netlink->socket);
	nl_socket_set_msg_buf_size(netlink->socket, NETLINK_MESSAGE_BYTES);
	fd = nl_socket_get_fd(netlink->socket);
	setsockopt(fd, SOL_NETLINK, NETLINK_EXT_ACK, &(int){ 1 }, sizeof(int));
	setsockopt(fd, SOL_NETLINK, NETLINK_CAP_ACK, &(int){ 1 }, sizeof(int));
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){ RECEIVE_BUFFER }, sizeof(int));
	return 0;
}

static struct nl_msg *generic_message(int family, int command)
{
	struct nl_msg *message = nlmsg_alloc_size(NETLINK_MESSAGE_BYTES);

	if (!message || !genlmsg_put(message, NL_AUTO_PORT, NL_AUTO_SEQ, family, 0, 0, command,
				     TRAINEMU_GENL_VERSION))
		abort();
	return message;
}

struct nl_msg *netlink_command(const struct netlink *netlink, enum trainemu_cmd command)
{
	return generic_message(netlink->family, command);
}

static void read_family(void *context, struct nlmsghdr *message)
{
	if (netlink_number(nlmsg_find_attr(message, GENL_HDRLEN, CTRL_ATTR_VERSION)) ==
	    TRAINEMU_GENL_VERSION)
		*(int *)context = (int)netlink_number(
			nlmsg_find_attr(message, GENL_HDRLEN, CTRL_ATTR_FAMILY_ID));
}

int netlink_open_module(struct netlink *netlink)
{
	int err = netlink_open(netlink, NETLINK_GENERIC);
	struct nl_msg *message;

	if (err)
		return err;
	message = generic_message(GENL_ID_CTRL, CTRL_CMD_GETFAMILY);
	nla_put_string(message, CTRL_ATTR_FAMILY_NAME, TRAINEMU_GENL_NAME);
	err = netlink_request(netlink, message, read_family, &netlink->family);
	return err ? err : netlink->family ? 0 : -EPROTONOSUPPORT;
}

void netlink_close(struct netlink *netlink)
{
	nl_socket_free(netlink->socket);
	netlink->socket = NULL;
}

/* An acknowledgement and the end of a dump both start with the status. */
static int read_status(struct netlink *netlink, struct nlmsghdr *message)
{
	int fixed = message->nlmsg_type == NLMSG_ERROR ? sizeof(struct nlmsgerr) : sizeof(int);
	const struct nlattr *reason = message->nlmsg_flags & NLM_F_ACK_TLVS ?
					      nlmsg_find_attr(message, fixed, NLMSGERR_ATTR_MSG) :
					      NULL;

	if (reason)
		nla_strlcpy(netlink->reason, reason, sizeof(netlink->reason));
	return *(const int *)nlmsg_data(message);
}

/* Reads one datagram. Returns PENDING unless that ended request @sequence. */
static int receive(struct netlink *netlink, uint32_t sequence, netlink_reader *reader,
		   void *context)
{
	struct sockaddr_nl sender;
	unsigned char *bytes = NULL;
	int left = nl_recv(netlink->socket, &sender, &bytes, NULL), status = PENDING;

	netlink->overrun |= left < 0 && errno == ENOBUFS;
	if (left <= 0)
		return left == -NLE_AGAIN || !left ? -EAGAIN : -errno;
	/* Any process may write to our port. */
	for (struct nlmsghdr *message = (void *)bytes; !sender.nl_pid && nlmsg_ok(message, left);
	     message = nlmsg_next(message, &left)) {
		if (!message->nlmsg_seq && netlink->event && !netlink->overrun)
			netlink->event(netlink->owner, message);
		else if (!sequence || message->nlmsg_seq != sequence)
			continue;
		else if (message->nlmsg_type == NLMSG_ERROR || message->nlmsg_type == NLMSG_DONE)
			status = read_status(netlink, message);
		else if (reader)
			reader(context, message);
	}
	free(bytes);
	return status;
}

int netlink_request(struct netlink *netlink, struct nl_msg *message, netlink_reader *reader,
		    void *context)
{
	uint32_t sequence;
	int status;

	netlink->reason[0] = '\0';
	nlmsg_hdr(message)->nlmsg_seq = nl_socket_use_seq(netlink->socket) | 1u << 31;
	status = nl_send_auto(netlink->socket, message) < 0 ? -errno : PENDING;
	sequence = nlmsg_hdr(message)->nlmsg_seq;
	nlmsg_free(message);
	/* The kernel has answered by the time that sending returns. */
	while (status == PENDING)
		status = receive(netlink, sequence, reader, context);
	return status;
}

int netlink_read_events(struct netlink *netlink)
{
	int status = receive(netlink, 0, NULL, NULL);

	return status == PENDING || status == -EAGAIN ? 0 : status;
}

struct nlattr *netlink_find(struct nlmsghdr *message, enum trainemu_attr type)
{
	return nlmsg_find_attr(message, GENL_HDRLEN, type);
}

uint64_t netlink_number(const struct nlattr *attribute)
{
	switch (attribute ? nla_len(attribute) : 0) {
	case sizeof(uint8_t):
		return nla_get_u8(attribute);
	case sizeof(uint16_t):
		return nla_get_u16(attribute);
	case sizeof(uint32_t):
		return nla_get_u32(attribute);
	case sizeof(uint64_t):
		return nla_get_u64(attribute);
	default:
		return 0;
	}
}

const char *netlink_explain(const struct netlink *netlink, int err)
{
	return netlink->reason[0] ? netlink->reason : strerror(-err);
}
