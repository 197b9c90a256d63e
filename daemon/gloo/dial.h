/* SPDX-License-Identifier: MIT */
/* A peer's connecting to the real rank, which takes a round trip of the emulated link. */
#ifndef DAEMON_GLOO_DIAL_H
#define DAEMON_GLOO_DIAL_H

#include "daemon/gloo/group.h"

/* Hands the socket to the engine once it is connected. A failure ends the run. */
void dial_start(struct daemon *daemon, struct group *group, uint32_t peer);
void dial_cancel_all(struct group *group);

#endif
