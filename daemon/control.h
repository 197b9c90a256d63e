/* SPDX-License-Identifier: MIT */
/*
 * How trainemu talks to trainemud. Both come from one build, so this is not a stable interface.
 *
 * The command that starts the daemon has a SOCK_SEQPACKET socket as its standard input. It sends
 * the orders, reads control messages, and ends the daemon by shutting that socket down.
 *
 * Any other command connects to the abstract socket "trainemu/NAME", sends one request, and reads
 * one reply, with a descriptor.
 */
#ifndef DAEMON_CONTROL_H
#define DAEMON_CONTROL_H

#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/fsuid.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "daemon/link_change.h"

#define CONFIG_FILE "config.ini"
#define RECORD_FILE "record.jsonl"
#define LOG_FILE "log.txt"

#define ENV_SOCKET "TRAINEMU_SOCKET"
#define SOCKET_STEM "trainemu/"
#define SOCKET_NAME_MAX 96

struct daemon_orders {
	int64_t rank, real_ranks; /* the first, and how many */
	int64_t steps, patience_ns;
	bool kernel;   /* engine */
	bool spin;     /* the user engine does not sleep */
	bool lasting;  /* it outlives its jobs, and their faults */
	bool detached; /* once it is up, it speaks to LOG_FILE */
	uid_t guest;   /* may join and steer, besides the daemon's own user */
	uid_t owner;   /* of its files; 0 for the same as ever */
	gid_t owner_group;
	char prefix[32];
	char name[SOCKET_NAME_MAX]; /* empty for the daemon's process id */
};

/* All that a job needs to join. */
struct cluster_access {
	uint32_t rank, real_ranks, ranks_per_node, world, store_port;
	char announce[32]; /* the name of the socket for announcements */
	char interface[16];
	char name[SOCKET_NAME_MAX];
};

enum control_type {
	CONTROL_READY,
	CONTROL_STEPS_DONE,
	CONTROL_DOWN,
	CONTROL_REFUSED, /* the cluster or the job was asked for in a way that cannot be emulated */
	CONTROL_FAILED,	 /* in both cases the daemon has said why */
};

struct control_message {
	uint32_t type;
	struct cluster_access access;
};

enum steer_type {
	STEER_FIND, /* the reply is all */
	STEER_SHOW, /* the descriptor reads as JSON */
	STEER_LINK, /* as the reasons, if it is refused */
	STEER_DOWN, /* it is a pidfd of the command that writes the report */
};

struct steer_request {
	char version[16];
	uint32_t type;
	struct link_change change;
};

struct steer_reply {
	bool refused;
	struct cluster_access access;
	char folder[PATH_MAX];
};

/* Under sudo the folder lies in the user's own, so root's rights must not be lent to its paths. */
static inline void use_files_as_owner(const struct daemon_orders *orders)
{
	if (!orders->owner)
		return;
	syscall(SYS_setgroups, 0, NULL);
	setfsgid(orders->owner_group);
	setfsuid(orders->owner);
}

/* Lets go of the terminal, or of a pipe whose reader waits for its end. */
static inline void speak_to_log(const char *path)
{
	int log = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0666);

	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	close(log);
}

/* Returns the length of @address. */
static inline socklen_t steer_address(const char *name, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	return offsetof(struct sockaddr_un, sun_path) + 1 +
	       snprintf(address->sun_path + 1, sizeof(address->sun_path) - 1, SOCKET_STEM "%.*s",
			SOCKET_NAME_MAX - 1, name);
}

#endif
