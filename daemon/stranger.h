/* SPDX-License-Identifier: MIT */
/* TCP has no SO_PEERCRED, but on loopback the kernel can be asked about the other socket. */
#ifndef DAEMON_STRANGER_H
#define DAEMON_STRANGER_H

#include "daemon/daemon.h"

/* Whether an accepted connection is not from a user who may join the cluster. */
bool is_stranger(const struct daemon *daemon, int fd);

#endif
