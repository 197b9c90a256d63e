// SPDX-License-Identifier: MIT
#include <sched.h>
#include <unistd.h>

#include "selftests/kmod/rig.h"

#define DATAGRAM_BUFFER (64 << 20)

struct nl_msg *wire_command(struct wire *wire, enum trainemu_cmd command)
{
	struct nl_msg *message = netlink_command(&wire->netlink, command);

	nla_put_u32(message, TRAINEMU_A_IFINDEX, wire->nic.index);
	return message;
}

void wire_open(struct wire *wire, uint32_t peers)
{
	char why[EMU_WHY_MAX];
	struct nl_msg *message;

	MUST(!netlink_open_module(&wire->netlink));
	MUST(!nic_create(&wire->nic, &(struct nic_settings){ "", peers, 1500, false }, why));
	message = wire_command(wire, TRAINEMU_CMD_LINK_SET);
	nla_put_u32(message, TRAINEMU_A_ADDRESS, htonl(wire_peer(wire, 0)));
	nla_put_u32(message, TRAINEMU_A_COUNT, peers);
	MUST(!netlink_request(&wire->netlink, message, NULL, NULL));
}

void wire_close(struct wire *wire)
{
	netlink_close(&wire->netlink);
	nic_destroy(&wire->nic);
}

void wire_set(struct wire *wire, enum trainemu_attr type, uint64_t value)
{
	struct nl_msg *message = wire_command(wire, TRAINEMU_CMD_LINK_SET);

	if (type == TRAINEMU_A_TX_RATE || type == TRAINEMU_A_RX_RATE || type == TRAINEMU_A_LATENCY)
		nla_put_u64(message, type, value);
	else if (type == TRAINEMU_A_PASSIVE || type == TRAINEMU_A_BACKPRESSURE)
		nla_put_u8(message, type, value);
	else
		nla_put_u32(message, type, value);
	MUST(!netlink_request(&wire->netlink, message, NULL, NULL));
}

struct question {
	int side, type;
	uint64_t answer;
};

static void read_stat(void *context, struct nlmsghdr *message)
{
	struct question *question = context;
	struct nlattr *stats = netlink_find(message, question->side);

	question->answer =
		netlink_number(nla_find(nla_data(stats), nla_len(stats), question->type));
}

uint64_t wire_stat(struct wire *wire, enum trainemu_attr side, enum trainemu_stats_attr type)
{
	struct question question = { side, type, 0 };

	MUST(!netlink_request(&wire->netlink, wire_command(wire, TRAINEMU_CMD_LINK_GET), read_stat,
			      &question));
	return question.answer;
}

uint32_t wire_peer(const struct wire *wire, uint32_t peer)
{
	return prefix_first_peer(wire->nic.prefix) + peer;
}

int wire_socket(const struct wire *wire, int type)
{
	int fd;

	MUST(!setns(wire->nic.peers_namespace, CLONE_NEWNET));
	fd = socket(AF_INET, type, 0);
	MUST(fd >= 0 && !setns(wire->nic.own_namespace, CLONE_NEWNET));
	return fd;
}

static int dial(const struct wire *wire, int type, uint32_t address, int *far)
{
	struct sockaddr_in name = { AF_INET, 0, { htonl(address) }, {} };
	int fd = socket(AF_INET, type, 0);

	*far = wire_socket(wire, type);
	MUST(!bind(*far, (void *)&name, sizeof(name)) && (type == SOCK_DGRAM || !listen(*far, 1)));
	MUST(!getsockname(*far, (void *)&name, &(socklen_t){ sizeof(name) }));
	MUST(!connect(fd, (void *)&name, sizeof(name)));
	return fd;
}

int wire_connect(const struct wire *wire, uint32_t address, int *far)
{
	int listener, fd = dial(wire, SOCK_STREAM, address, &listener);

	*far = accept(listener, NULL, NULL);
	MUST(*far >= 0 && !close(listener));
	return fd;
}

int wire_pair(const struct wire *wire, uint32_t address, int *far)
{
	int fd = dial(wire, SOCK_DGRAM, address, far);
	const int size = DATAGRAM_BUFFER;
	struct sockaddr_in name;

	MUST(!getsockname(fd, (void *)&name, &(socklen_t){ sizeof(name) }));
	MUST(!connect(*far, (void *)&name, sizeof(name)));
	MUST(!setsockopt(fd, SOL_SOCKET, SO_SNDBUFFORCE, &size, sizeof(size)));
	MUST(!setsockopt(*far, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)));
	return fd;
}
