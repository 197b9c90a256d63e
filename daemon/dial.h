/* SPDX-License-Identifier: MIT */
/* A peer connects to the real rank, greets it, and hands the socket to the engine. */
#ifndef DAEMON_DIAL_H
#define DAEMON_DIAL_H

#include <netinet/in.h>

#include "daemon/bytes.h"
#include "daemon/group.h"

#define GREETING_MAX 16

struct call {
	uint32_t peer;	 /* in the group */
	uint32_t socket; /* in the engine */
	const struct sockaddr_in *listener;
	struct bytes greeting;
};

/* A failure ends the job. */
void dial_start(struct daemon *daemon, struct group *group, const struct call *call);
void dial_cancel_all(struct group *group);

#endif
