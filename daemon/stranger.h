/* SPDX-License-Identifier: MIT */
/* Other users of the host, who can reach any TCP listener. */
#ifndef DAEMON_STRANGER_H
#define DAEMON_STRANGER_H

#include "daemon/daemon.h"

/* Whether an accepted connection is not from a user who may join the cluster. */
bool is_stranger(const struct daemon *daemon, int fd);
/* Likewise, but gives one that has hung up the benefit of the doubt. */
bool is_waiting_stranger(const struct daemon *daemon, int fd);

#endif
