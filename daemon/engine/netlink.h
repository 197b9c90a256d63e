/* SPDX-License-Identifier: MIT */
/* Requests on a netlink socket, with the kernel's reasons for refusing them. */
#ifndef DAEMON_ENGINE_NETLINK_H
#define DAEMON_ENGINE_NETLINK_H

#include <netlink/genl/genl.h>
#include <netlink/netlink.h>
#include <stdbool.h>

#include "kmod/uapi/trainemu.h"
#include "libemu/units.h"

#define NETLINK_MESSAGE_BYTES 32768

typedef void netlink_reader(void *context, struct nlmsghdr *message);

struct netlink {
	struct nl_sock *socket;
	int family;		  /* the module's number, on a generic socket */
	char reason[EMU_WHY_MAX]; /* for the latest refusal; may be empty */
	netlink_reader *event;	  /* gets what answers no request; may be NULL */
	void *owner;
	bool overrun; /* events have been lost, so no more are passed on */
};

/* Those that return int return 0 or a negative errno. */
int netlink_open(struct netlink *netlink, int protocol);
/* -ENOENT without the module, and -EPROTONOSUPPORT if it speaks another version. */
int netlink_open_module(struct netlink *netlink);
void netlink_close(struct netlink *netlink);

/* Ends the process without memory. Up to NETLINK_MESSAGE_BYTES can be put in it. */
struct nl_msg *netlink_command(const struct netlink *netlink, enum trainemu_cmd command);

/* Frees @message. @reader, which may be NULL, gets each reply. Events are read meanwhile. */
int netlink_request(struct netlink *netlink, struct nl_msg *message, netlink_reader *reader,
		    void *context);
int netlink_read_events(struct netlink *netlink);

/* An attribute of one of the module's messages, or NULL. */
struct nlattr *netlink_find(struct nlmsghdr *message, enum trainemu_attr type);
/* Of any width; 0 for NULL. */
uint64_t netlink_number(const struct nlattr *attribute);

static inline uint64_t netlink_get(struct nlmsghdr *message, enum trainemu_attr type)
{
	return netlink_number(netlink_find(message, type));
}

/* The latest refusal's reason, or failing that the name of @err. */
const char *netlink_explain(const struct netlink *netlink, int err);

#endif
